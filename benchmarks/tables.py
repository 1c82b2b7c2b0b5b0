"""Figures as a Markdown table, with a column for each method."""

FINE = "UCIQE", "IoU", "correlation"  # rows that get a third decimal


def print_table(columns):
    print("| |", " | ".join(columns), "|\n" + "| --- " * (len(columns) + 1) + "|")
    for row in next(iter(columns.values())):
        digits = 3 if any(word in row for word in FINE) else 2
        print(f"| {row} |", *(f"{column[row]:.{digits}f} |" for column in columns.values()))
