"""Groups pytest-benchmark's records into races."""

from dataclasses import dataclass, field

OURS = "native"


@dataclass
class Race:
    name: str
    file: str
    facts: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)
    """Each contender's median time for one call."""

    @property
    def ratios(self):
        """How many times as long as ours each rival takes."""
        ours = self.seconds.get(OURS)
        return {name: time / ours for name, time in self.seconds.items() if ours and name != OURS}


def races(records):
    found = {}
    for record in records:
        facts, file = record["extra_info"], record["fullname"].partition("::")[0]
        race = found.setdefault((record["group"], facts["threads"]), Race(record["group"], file))
        race.facts |= facts
        race.seconds[facts["contender"]] = record["stats"]["median"] / facts["calls"]
    return list(found.values())


def summary(race):
    times = (
        f"{name} {1000 * time:.3f} ms"
        + (f" ({race.ratios[name]:.2f}×)" if name in race.ratios else "")
        for name, time in race.seconds.items()
    )
    return f"{race.name}, {race.facts['threads']} threads: {', '.join(times)}"
