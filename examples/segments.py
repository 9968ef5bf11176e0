"""From a table to rules, a report, a saved model and labels for new rows.

Run it from anywhere; it writes penguins.html and penguins.json to the current folder.
"""

from pathlib import Path

import partita

table = Path(__file__).with_name("penguins.csv")
result = partita.cluster(table, k=3, ignore=["year", "sex"], truth="species")
print(result)

partita.report.write_html(result, "penguins.html")
result.save("penguins.json")

newcomer = {
    "island": ["Biscoe"],
    "bill_length_mm": [48.0],
    "bill_depth_mm": [14.5],
    "flipper_length_mm": [220],
    "body_mass_g": [5200],
}
(label,) = partita.load("penguins.json").predict(newcomer)
print(f"\nThe newcomer belongs to cluster {label}: {result.rules[label]}")
