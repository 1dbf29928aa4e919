"""Draw pictures of two shapes, with captions: python draw_shapes.py FOLDER COUNT SEED"""

import random
import sys
from pathlib import Path

from PIL import Image, ImageDraw

COLOURS = ["red", "green", "blue", "yellow"]
CORNERS = {"triangle": 3, "square": 4, "circle": 60}
CENTRES = {"above": [(112, 56), (112, 168)], "to the left of": [(56, 112), (168, 112)]}


def draw(generator: random.Random) -> tuple[Image.Image, str]:
    picture, names = Image.new("RGB", (224, 224), "white"), []
    relation = generator.choice(list(CENTRES))
    for x, y in CENTRES[relation]:
        colour, shape = generator.choice(COLOURS), generator.choice(list(CORNERS))
        across, down = (generator.randint(-12, 12) for _ in "xy")
        circle = x + across, y + down, generator.randint(26, 42)
        turn = generator.uniform(0, 360)
        ImageDraw.Draw(picture).regular_polygon(circle, CORNERS[shape], turn, fill=colour)
        names.append(f"a {colour} {shape}")
    return picture, f" {relation} ".join(names)


if __name__ == "__main__":
    folder, count, generator = Path(sys.argv[1]), int(sys.argv[2]), random.Random(sys.argv[3])
    folder.mkdir(parents=True)
    for number in range(count):
        picture, caption = draw(generator)
        picture.save(folder / f"{number}.png")
        (folder / f"{number}.txt").write_text(caption, encoding="utf-8")
