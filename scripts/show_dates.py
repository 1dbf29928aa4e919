"""Print what the trained normaliser makes of a few dates."""

import sys

import spacy

DATES = ["July 20th 1969", "23 April, 1564", "le 14 juillet 1789", "Freitag, 3. Oktober 2031"]

if __name__ == "__main__":
    for doc in spacy.load(sys.argv[1]).pipe(DATES):
        print(f"{doc.text:<28}{doc._.translation}")
