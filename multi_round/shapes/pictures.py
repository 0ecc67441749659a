"""Paint a scene: clean for the human, and under salt-and-pepper noise for the AI."""

import io

import numpy as np
from PIL import Image, ImageDraw

from multi_round.agents import View
from multi_round.shapes.scenes import COUNTS, HEIGHT, WIDTH, Scene

# Shapes are painted this many times larger and then reduced, which smooths their edges.
SUPERSAMPLING = 2


def picture(scene: Scene) -> bytes:
    return _png(_painted(scene))


def ai_view(scene: Scene, noise: float, seed: int) -> View:
    """Return the AI's view, in which a share `noise` of the pixels is set to black or white."""
    pixels, chance = np.array(_painted(scene)), np.random.default_rng(seed).random((HEIGHT, WIDTH))
    grains = np.where(chance < noise / 2, np.uint8(0), np.uint8(255))
    noisy = np.where((chance < noise)[..., None], grains[..., None], pixels)
    return View(
        COUNTS,
        f"How many {scene.target}s are in the picture?",
        "Your copy of the picture has salt-and-pepper noise. The person saw a clean one, briefly.",
        (scene.target,),
        _png(Image.fromarray(noisy)),
    )


def _painted(scene: Scene) -> Image.Image:
    image = Image.new("RGB", (SUPERSAMPLING * WIDTH, SUPERSAMPLING * HEIGHT), "white")
    canvas = ImageDraw.Draw(image)
    for shape in scene.shapes:
        corners = [(SUPERSAMPLING * x, SUPERSAMPLING * y) for x, y in shape.corners()]
        canvas.polygon(corners, shape.colour)
    return image.reduce(SUPERSAMPLING)


def _png(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
