"""How often the search puts the meant label first, and in the first five.

search_queries.csv is model-labelled: a model that had not seen the search wrote one everyday query
for each of 300 random labels. Tuning on it would spoil it; write a new one afterwards.
"""

from pathlib import Path

from tests.host import read_csv
from wordnet_tree import LabelTree


def main() -> None:
    tree = LabelTree.imagenet()
    rows = read_csv(Path(__file__).with_name("search_queries.csv"))
    print(f"{len(rows)} queries")
    for name, plain in (("ranked", False), ("plain substring", True)):
        found = [(int(row["label"]), tree.search(row["query"], plain=plain)) for row in rows]
        first, five = (sum(label in hits[:k] for label, hits in found) / len(rows) for k in (1, 5))
        print(f"{name:<16} top-1 {first:.1%}   top-5 {five:.1%}")


if __name__ == "__main__":
    main()
