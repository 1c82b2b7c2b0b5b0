import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import uieplug
from tests.support import (
    COMMAND,
    WINDOWS,
    background,
    cli,
    free_port,
    paired_set,
    pixels_of,
    psnr,
    run,
    save,
    scene,
    wait_until,
)
from uieplug.models.weights import read_record
from uieplug.plugin import EnhancerSpec, Recipe

needs_torchrun = pytest.mark.skipif(WINDOWS, reason="torch for Windows has no libuv for torchrun")
pytestmark = pytest.mark.usefixtures("one_thread")

SMALL = "--batch-size", 2, "--setting", "size=32"


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return paired_set(tmp_path / "pairs")


def two_processes():
    loopback = "--master-addr", "127.0.0.1", "--master-port", free_port()
    return sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, *loopback


def saved_step(out):
    return (
        torch.load(out / "checkpoint.pt", weights_only=True)["state"]["step"]
        if (out / "checkpoint.pt").exists()
        else 0
    )


def assert_same_weights(first, second):
    torch.testing.assert_close(
        *(load_file(f"{out}/weights.safetensors") for out in (first, second)), rtol=0, atol=0
    )


@pytest.mark.parametrize("method", ["mcfr", "utr"])
def test_a_short_run_on_synthetic_pairs_beats_the_balance(tmp_path, monkeypatch, method):
    monkeypatch.chdir(tmp_path)
    for name in ("coffee", "astronaut", "chelsea"):
        save(tmp_path / f"clean/{name}.png", scene(128, 128, name, water=None))
    cli("synth", "clean", "-o", "set", "--water", "II", "5")
    cli("train", "--method", method, "--data", "set", "--out", "run", "--steps", 60)

    def score(enhance):
        return (
            sum(
                psnr(enhance(pixels_of(raw)), pixels_of(f"set/reference/{raw.name}"))
                for raw in tmp_path.glob("set/raw/*")
            )
            / 6
        )

    assert (
        score(uieplug.load(weights="run/weights.safetensors"))
        > score(uieplug.load("balance")) + 0.5
    )


def test_what_a_run_leaves(pairs, tmp_path):
    (
        paired_set(tmp_path / "more", first=4),
        paired_set(tmp_path / "val", 2, first=8),
        save(tmp_path / "wild/a.jpg"),
    )
    save(tmp_path / "air/a.jpg", scene(name="chelsea", water=None))
    cli(
        "train",
        "--method",
        "utr",
        "--data",
        pairs,
        "more",
        "wild",
        "--clean",
        "air",
        "--val",
        "val",
        "--out",
        "run",
        "--steps",
        20,
        "--setting",
        "look=gentle",
        *SMALL,
    )
    training = read_record(tmp_path / "run/weights.safetensors").training
    assert training["pictures"] == {"paired": 8, "unpaired": 1, "simulated": 1, "clean": 1}
    assert str(tmp_path) not in str(training)
    board = EventAccumulator("run/tensorboard").Reload()
    scores = board.Scalars("validation PSNR")
    assert len(scores) == 10 and board.Scalars("loss") and board.Tags()["images"]
    assert (
        read_record(tmp_path / "run/best.safetensors").training["step"]
        == max(scores, key=lambda event: event.value).step
    )


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
def test_a_killed_run_ends_as_an_unbroken_one(pairs, tmp_path, optimiser):
    words = (
        "train",
        "--method",
        "mcfr",
        "--data",
        pairs,
        pairs / "raw",
        "--clean",
        pairs / "reference",
        "--steps",
        20,
        "--setting",
        "look=vivid",
        *("--setting", f"optimiser={optimiser}", "--option", "width=8"),
        *SMALL,
        "--resume",
    )
    cli(*words, "--out", "whole")
    with background(*COMMAND, *words, "--out", "broken", stderr=subprocess.DEVNULL):
        wait_until(lambda: saved_step(tmp_path / "broken") >= 4)
    assert saved_step(tmp_path / "broken") < 20
    assert "going on from step" in cli(*words, "--out", "broken").output
    assert_same_weights("whole", "broken")


@pytest.mark.parametrize("method", ["utr", "funie"])
@needs_torchrun
def test_two_processes_under_torchrun(pairs, method):
    words = (
        "-m",
        "uieplug",
        "train",
        "--method",
        method,
        "--data",
        pairs,
        "--out",
        "run",
        "--steps",
        3,
        "--batch-size",
        4,
        "--setting",
        "size=64",
    )
    done = run(
        *two_processes(),
        *words,
        *["--setting", "features=none"] * (method == "funie"),
        env={"GLOO_SOCKET_IFNAME": "lo"},
    )
    assert done.stderr.count("Wrote") == 1
    assert uieplug.enhance(scene(), weights="run/weights.safetensors").shape == scene().shape


@needs_torchrun
def test_two_processes_learn_what_one_does(pairs):
    words = (
        "train",
        "--method",
        "uwcnn",
        "--data",
        pairs,
        "--steps",
        5,
        "--batch-size",
        4,
        "--setting",
        "size=32",
    )
    cli(*words, "--out", "one")
    run(*two_processes(), "-m", "uieplug", *words, "--out", "two", env={"GLOO_SOCKET_IFNAME": "lo"})
    torch.testing.assert_close(
        load_file("one/weights.safetensors"),
        load_file("two/weights.safetensors"),
        rtol=0,
        atol=5e-5,
    )


def test_an_earlier_run_is_neither_lost_nor_mixed_up(pairs):
    words = "train", "--method", "utr", "--data", pairs, "--out", "run", "--steps", 1, *SMALL
    cli(*words)
    assert "--resume" in cli(*words, status=1).output
    assert "seed was 0, not 1" in cli(*words, "--resume", "--seed", 1, status=2).output
    save(pairs / "raw/0.png", scene(48, 48))
    assert "fingerprint" in cli(*words, "--resume", status=2).output


def test_two_trainings_cannot_share_a_folder(pairs, tmp_path):
    words = "train", "--method", "utr", "--data", pairs, "--out", "run", "--resume", *SMALL
    with background(*COMMAND, *words, "--steps", 10**6, stderr=subprocess.DEVNULL):
        wait_until((tmp_path / "run/checkpoint.pt").exists)
        assert "another training is using" in cli(*words, "--steps", 1, status=1).output
    cli(*words, "--steps", 1)  # a killed one holds no lock


def test_the_paper_preset_behind_the_balance_has_todays_head(pairs, tmp_path):
    words = "--preset", "paper", "--option", "balance=true", "--option", "width=4", "--steps", 1
    cli("train", "--method", "mcfr", "--data", pairs, "--out", "run", *words, *SMALL)
    assert read_record(tmp_path / "run/weights.safetensors").options["head"] == "contrast"


def test_paper_recipes(pairs, hub, tmp_path):
    for method, extra, rate in (
        ("mcfr", (), 2e-4),
        ("utr", ("--setting", "features=resnet18"), 3.2e-3),
    ):
        cli(
            "train",
            "--method",
            method,
            "--preset",
            "paper",
            "--option",
            "width=8",
            "--data",
            pairs,
            "--out",
            method,
            "--steps",
            2,
            "--setting",
            "size=32",
            *extra,
        )
        settings = read_record(tmp_path / method / "weights.safetensors").training["settings"]
        assert (settings["rate"], settings["batch_size"], settings["flip"]) == (
            rate,
            4 if method == "mcfr" else 16,
            False,
        )
        assert uieplug.load(weights=f"{method}/weights.safetensors").working_size is None


def test_without_the_feature_network_training_stops(pairs, tmp_path):
    words = "train", "--method", "utr", "--preset", "paper", "--data", pairs, "--out", "run"
    done = run(
        *COMMAND, *words, status=1, env={"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    )
    assert "timm/vgg19.tv_in1k" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(pairs, tmp_path, add_plugin):
    class Explodes(Recipe):
        calls = 0

        def loss(self, result, reference):
            self.calls += 1
            return super().loss(result, reference) * (torch.nan if self.calls == 6 else 1)

    add_plugin(EnhancerSpec("fragile", "", lambda: torch.nn.Conv2d(3, 3, 1), recipe=Explodes))
    said = cli(
        "train",
        "--method",
        "fragile",
        "--data",
        pairs,
        "--out",
        "run",
        "--steps",
        20,
        *SMALL,
        status=1,
    ).output
    assert "step 6: the loss is not finite" in said and saved_step(tmp_path / "run") == 4
    assert not (tmp_path / "run/weights.safetensors").exists()


def test_bad_data_is_named_before_the_first_step(pairs, tmp_path):
    (pairs / "reference/0.png").unlink()
    (pairs / "raw/1.png").write_text("damaged")
    (
        save(pairs / "reference/extra.png"),
        save(pairs / "raw/odd.png"),
        save(pairs / "reference/odd.png", scene(50, 50)),
    )
    (
        save(
            tmp_path / "val/raw/copy.jpg", pixels_of(pairs / "raw/2.png"), quality=98, subsampling=0
        ),
        save(tmp_path / "val/reference/copy.jpg", scene(48, 48)),
    )
    words = (
        "train",
        "--method",
        "utr",
        "--data",
        pairs,
        "--val",
        "val",
        "--out",
        "run",
        "--steps",
        1,
        *SMALL,
    )
    said = cli(*words, status=1).output
    for complaint in (
        "0.png: it has no reference",
        "1.png: it is not a photo",
        "extra.png: it has no raw",
        "odd.png: it is 96×64",
        "2.png: it is also in the validation",
    ):
        assert complaint in said
    assert not (tmp_path / "run").exists()
    cli(*words, "--skip-bad")
    assert read_record(tmp_path / "run/weights.safetensors").training["pictures"]["paired"] == 1


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (("--method", "balance"), 2, "no recipe"),
        (("--setting", "rte=1"), 2, "did you mean 'rate'"),
        (("--setting", "optimiser=moon"), 2, "did you mean 'muon'"),
        (("--option", "head=color"), 2, "did you mean 'colour'"),
        (("--setting", "size=8"), 2, "at least 32"),
        (("--setting", "size=32", "--batch-size", 1), 2, "larger --batch-size"),
        (("--data", "pairs/raw"), 1, "no references"),
        (("--data", "pairs/raw"), 1, "look=vivid"),
        (("--setting", "share_paired=0"), 2, "among: share_paired"),
        (("--data", "nowhere"), 1, "not a folder"),
    ],
)
def test_a_wrong_call_is_explained(pairs, words, status, cause):
    assert (
        cause
        in cli(
            "train", "--method", "mcfr", "--data", pairs, "--out", "run", *words, status=status
        ).output
    )
