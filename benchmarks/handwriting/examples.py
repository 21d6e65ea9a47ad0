"""Makes labelled cells to train on: what is written, where in the cell, and with which pen.

A cloud is a character's strokes as points (see `glyphs`), and a layer is its picture (see `ink`). Lengths are pixels.
"""

from typing import NamedTuple

import glyphs
import numpy as np
import sources
from ink import SIDE, draw_clouds, draw_pictures, roughened, spread, warped
from paper import scanned, with_neighbours
from PIL import Image
from real_writers import map_digits

from annexam.handwriting.cells import CELL_HEIGHT, CELL_WIDTH
from annexam.handwriting.network import CHARACTERS, UNREADABLE

DIGITS = "0123456789"
OTHER = CHARACTERS.index(UNREADABLE)
# In each call of `cells`, this many lie over a rubbed-out digit, and this many random scanners share the work.
_GHOSTS, _SCANNERS = 30, 16
_MAP_REPEATS = 8
# Some people stand their characters on the bottom line of the cell, as on ruled paper.
_SHARE_ON_THE_LINE = 0.07


class Drawn(NamedTuple):
    """Layers of ink, with each one's index in CHARACTERS and in SQUEEZED. A single index applies to every layer."""

    layers: np.ndarray
    characters: np.ndarray | int
    squeezed: np.ndarray | int = 0


class Labelled(NamedTuple):
    """Grey cells, with each one's index in CHARACTERS and in SQUEEZED."""

    cells: np.ndarray
    characters: np.ndarray
    squeezed: np.ndarray


class Collection(NamedTuple):
    """Clouds and their digits. Collections are drawn from in proportion to their shares."""

    clouds: np.ndarray
    digits: np.ndarray
    share: float


class Examples:
    """An endless supply of cells. Each method that returns Drawn draws `count` cells of the kind that it names."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        pictures, picture_digits = sources.mnist()
        bitmaps, bitmap_digits = map_digits()
        # The maps' digits are framed as MNIST's are, and repeated, since they are few.
        framed = np.array([np.pad(Image.fromarray(bitmap).resize((20, 20)), 4) for bitmap in bitmaps])
        self.pictures = np.concatenate([pictures, framed.repeat(_MAP_REPEATS, axis=0)])
        self.picture_digits = np.concatenate([picture_digits, bitmap_digits.repeat(_MAP_REPEATS)])
        mnist = glyphs.mnist_clouds(rng)
        collections = [
            Collection(*mnist, share=0.32),
            Collection(*glyphs.regional_clouds(*mnist, rng), share=0.07),
            Collection(*glyphs.form_clouds(DIGITS, 300_000, rng), share=0.33),
            Collection(*glyphs.pen_digit_clouds(rng), share=0.17),
            Collection(*glyphs.font_clouds(DIGITS, sources.FONTS + sources.DIGIT_FONTS, rng), share=0.1),
            Collection(glyphs.clouds_of_bitmaps(bitmaps > 127, rng), bitmap_digits, share=0.03),
        ]
        self.clouds = np.concatenate([each.clouds for each in collections])
        self.digits = np.concatenate([each.digits for each in collections])
        chances = [np.full(len(each.digits), each.share / len(each.digits)) for each in collections]
        self.shares = np.cumsum(np.concatenate(chances))
        self.signs = {sign: glyphs.form_clouds(sign, 2000, rng)[0] for sign in "-+.,"}
        self.letters = glyphs.font_clouds(glyphs.LETTERS, sources.FONTS, rng)[0]
        self.crossings = glyphs.crossing_clouds(4000, rng)

    def cells(self) -> Labelled:
        """Return about 1,400 new cells of every kind, shuffled and scanned."""
        mix = {
            self.digit: 680,
            self.pasted_digit: 110,
            self.bold_digit: 150,
            self.retraced_digit: 12,
            self.digit_and_point: 36,
            self.minus: 46,
            self.plus: 14,
            self.point: 48,
            self.comma: 28,
            self.nothing: 150,
            self.crossed_out: 28,
            self.struck_through: 26,
            self.overwritten: 12,
            self.heavily_overwritten: 14,
            self.two_characters: 12,
            self.letter: 12,
            self.slash: 4,
            self.blot: 5,
        }
        drawn = [kind(count) for kind, count in mix.items()]
        layers = np.concatenate([part.layers for part in drawn])
        characters = np.concatenate([np.broadcast_to(part.characters, len(part.layers)) for part in drawn])
        squeezed = np.concatenate([np.broadcast_to(part.squeezed, len(part.layers)) for part in drawn])
        # Some characters are written over the ghost of one that was rubbed out.
        ghosted = self.rng.choice(np.flatnonzero(characters != CHARACTERS.index("")), _GHOSTS, replace=False)
        ghosts = layers[:_GHOSTS] * self.rng.uniform(0.05, 0.22, (_GHOSTS, 1, 1))
        layers[ghosted] = np.maximum(layers[ghosted], ghosts)
        order = self.rng.permutation(len(layers))
        parts = np.array_split(order, _SCANNERS)
        cells = [scanned(with_neighbours(layers[part], self.rng), self.rng) for part in parts]
        return Labelled(np.concatenate(cells), characters[order], squeezed[order])

    def digit(self, count: int) -> Drawn:
        """Draw digits with a round pen."""
        clouds, digits = self._digits(count)
        return Drawn(self._draw(self._placed(clouds)), digits)

    def pasted_digit(self, count: int) -> Drawn:
        """Paste scanned digits, with the strokes of their own pens."""
        chosen = self.rng.integers(len(self.pictures), size=count)
        layers = self._paste(self.pictures[chosen], np.ones(count))
        return Drawn(layers ** self.rng.uniform(0.4, 1.7, (count, 1, 1)).astype("f"), self.picture_digits[chosen])

    def bold_digit(self, count: int) -> Drawn:
        """Draw digits in strokes so broad that loops close, and a 1's flag runs into its stem."""
        clouds, digits = self._digits(count)
        clouds = glyphs.normalised(clouds)
        clouds[:, :, 0] *= np.where(digits == 1, self.rng.uniform(0.4, 1, count), 1)[:, None]
        edge = (SIDE - 28) // 2
        layers = draw_clouds(clouds * 17, self.rng.uniform(0.8, 2.1, count), self.rng)
        pictures = (layers[:, edge:-edge, edge:-edge] * 255).astype(np.uint8)
        chosen = self.rng.integers(len(self.pictures), size=count // 3)
        pictures[: len(chosen)], digits[: len(chosen)] = self.pictures[chosen], self.picture_digits[chosen]
        # A chisel tip is broader across than down, which shows most in a narrow digit.
        widths = (pictures > 127).any(axis=1).sum(axis=1)
        widening = self.rng.uniform(1, np.clip(13 / np.maximum(widths, 1), 1, 2.2))
        return Drawn(self._paste(spread(pictures, self.rng), widening), digits)

    def retraced_digit(self, count: int) -> Drawn:
        """Draw digits that are gone over twice, and are still legible."""
        clouds, digits = self._digits(count)
        first = self._placed(clouds)
        return Drawn(self._draw(first, self._retraced(first)), digits)

    def digit_and_point(self, count: int) -> Drawn:
        """Draw digits with a point or a comma squeezed in after or before them."""
        clouds, digits = self._digits(count)
        clouds = self._narrowed(self._placed(clouds), self.rng.uniform(14, 23, count))
        side = np.where(self.rng.random(count) < 0.75, 1, -1)
        toward = clouds[:, :, 0] * side[:, None]
        x = self.rng.uniform(9, 16, count)
        clouds[:, :, 0] -= (side * (toward.max(axis=1) + self.rng.uniform(3.5, 7.5, count) - x))[:, None]
        y = np.minimum(clouds[:, :, 1].max(axis=1) + self.rng.normal(-1, 2, count), 20)
        commas = self.rng.random((count, 1, 1)) < 0.3
        marks = np.where(commas, self._sign(",", count, 5, 10), self._sign(".", count, 0.7, 3))
        marks += np.column_stack([x * side, y])[:, None]
        return Drawn(self._draw(clouds, marks, thinnest=0.8), digits, np.where(side > 0, 1, 2))

    def minus(self, count: int) -> Drawn:
        clouds = self._sign("-", count, 7, 30)
        y = np.clip(self.rng.normal(1, 6.5, count), -15, 18)
        middles = np.column_stack([self._middles(np.abs(clouds).max(axis=1))[:, 0], y])
        return Drawn(self._draw(clouds + middles[:, None]), CHARACTERS.index("-"))

    def plus(self, count: int) -> Drawn:
        clouds = self._sign("+", count, 11, 29)
        return Drawn(self._draw(clouds + self._middles(np.abs(clouds).max(axis=1))[:, None]), CHARACTERS.index("+"))

    def point(self, count: int) -> Drawn:
        clouds = self._sign(".", count, 0.5, 6.5) * self.rng.uniform(0.3, 1, (count, 1, 1))
        y = np.where(self.rng.random(count) < 0.8, self.rng.uniform(7, 23, count), self.rng.uniform(-5, 8, count))
        middles = np.column_stack([np.clip(self.rng.normal(0, 6, count), -14, 14), y])
        return Drawn(self._draw(clouds + middles[:, None], thinnest=0.8), CHARACTERS.index("."))

    def comma(self, count: int) -> Drawn:
        middles = np.column_stack([np.clip(self.rng.normal(0, 5, count), -13, 13), self.rng.uniform(9, 22, count)])
        return Drawn(self._draw(self._sign(",", count, 5, 18) + middles[:, None]), CHARACTERS.index(","))

    def nothing(self, count: int) -> Drawn:
        """Draw empty cells, into some of which a neighbour reaches far."""
        clouds = self._placed(self._digits(count)[0])
        reach = np.where(self.rng.random(count) < 0.4, self.rng.uniform(1, 7, count), -50)
        clouds[:, :, 0] += (reach - CELL_WIDTH / 2 - clouds[:, :, 0].max(axis=1))[:, None]
        clouds[np.ptp(clouds[:, :, 0], axis=1) < 2.5 * reach] -= 99
        clouds[::2] *= -1
        layers = self._draw(clouds)
        # The rest of that neighbour must not be passed on to the cell beside this one.
        layers[:, :, :6] = layers[:, :, -6:] = 0
        return Drawn(layers, CHARACTERS.index(""))

    def crossed_out(self, count: int) -> Drawn:
        clouds = self._placed(self._digits(count)[0])
        size = np.ptp(clouds[:, :, 1], axis=1) * self.rng.uniform(0.85, 1.25, count)
        over = self._any(self.crossings, count) @ self._shapes(size) + clouds.mean(axis=1, keepdims=True)
        return Drawn(self._draw(clouds, over, (over + np.roll(over, 1, axis=1)) / 2), OTHER)

    def struck_through(self, count: int) -> Drawn:
        """Draw a line through a whole row, which crosses digits and empty cells alike."""
        clouds = self._placed(self._digits(count)[0])
        x = np.tile(np.linspace(-21, 21, glyphs.POINTS), (count, 1))
        y = self.rng.normal(0, 5, (count, 1)) + x * self.rng.normal(0, 0.12, (count, 1))
        clouds[: count // 5] += 99
        return Drawn(self._draw(clouds, np.stack([x, y], axis=2)), OTHER)

    def overwritten(self, count: int) -> Drawn:
        return Drawn(self._draw(*self._two_digits_in_one_place(count)), OTHER)

    def heavily_overwritten(self, count: int) -> Drawn:
        """Draw digits that are gone over twice, to hide another digit under them."""
        under, over = self._two_digits_in_one_place(count)
        return Drawn(self._draw(under, over, self._retraced(over)), OTHER)

    def two_characters(self, count: int) -> Drawn:
        """Draw two digits, or a minus sign and a digit, side by side in one cell."""
        left, right = (self._digits(count)[0] @ self._shapes(self.rng.uniform(20, 34, count)) for _ in range(2))
        left[: count // 3] = self._sign("-", count // 3, 7, 12)
        left, right = (self._narrowed(clouds, self.rng.uniform(11, 16, count)) for clouds in (left, right))
        gap = self.rng.uniform(1.5, 3.5, (count, 1))
        left[:, :, 0] -= left[:, :, 0].max(axis=1, keepdims=True) + gap
        right[:, :, 0] -= right[:, :, 0].min(axis=1, keepdims=True) - gap
        return Drawn(self._draw(left, right), OTHER)

    def letter(self, count: int) -> Drawn:
        clouds = warped(self._any(self.letters, count), np.full(count, 0.02), self.rng)
        return Drawn(self._draw(self._placed(clouds * self.rng.uniform(0.65, 1, (count, 1, 1)))), OTHER)

    def slash(self, count: int) -> Drawn:
        """Draw fraction bars, which are longer and lean further than a 1."""
        ends = np.column_stack([self.rng.uniform(11, 16, count), -self.rng.uniform(15, 22, count)])
        return Drawn(self._draw(np.linspace(-1, 1, glyphs.POINTS)[:, None] * ends[:, None]), OTHER)

    def blot(self, count: int) -> Drawn:
        """Draw cells that are inked over."""
        clouds = self.rng.uniform(-1, 1, (count, glyphs.POINTS, 2)) * self.rng.uniform((8, 11), (18, 24), (count, 1, 2))
        layers = draw_clouds(clouds, self.rng.uniform(2, 3, count), self.rng)
        top, left = self.rng.integers(0, 12), self.rng.integers(8, 17)
        layers[0, top : SIDE - top, left:-left] = 1
        return Drawn(layers, OTHER)

    def _two_digits_in_one_place(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        under, under_digits = self._digits(3 * count)
        over, over_digits = self._digits(3 * count)
        # A 1 can vanish under another digit, and the result is then rightly read as that digit.
        differ = np.flatnonzero((under_digits != over_digits) & (under_digits != 1) & (over_digits != 1))[:count]
        heights = self.rng.uniform(24, 40, len(differ))
        under_shift, over_shift = self.rng.normal(0, 1.5, (2, len(differ), 1, 2))
        return under[differ] @ self._shapes(heights) + under_shift, over[differ] @ self._shapes(heights) + over_shift

    def _retraced(self, clouds: np.ndarray) -> np.ndarray:
        """Return placed clouds as a second pass of the pen would follow them, about a pixel out."""
        return warped(clouds / 30, np.full(len(clouds), 0.02), self.rng) * 30

    def _any(self, clouds: np.ndarray, count: int) -> np.ndarray:
        return clouds[self.rng.integers(len(clouds), size=count)]

    def _digits(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return random clouds from the collections, bent and roughened, and their digits."""
        chosen = np.searchsorted(self.shares, self.rng.random(count) * self.shares[-1])
        clouds = warped(self.clouds[chosen], self.rng.uniform(0.005, 0.047, count), self.rng)
        return roughened(clouds, self.rng), self.digits[chosen]

    def _paste(self, pictures: np.ndarray, widening: np.ndarray) -> np.ndarray:
        """Return layers with these pictures at the size of handwriting, each made `widening` times as wide."""
        shapes = self._shapes(self._heights(len(pictures)))
        middles = self._middles(np.abs(shapes).sum(axis=1) * (0.38, 0.5))
        shapes[:, 0] *= widening[:, None]
        return draw_pictures(pictures, shapes, middles)

    def _sign(self, sign: str, count: int, smallest: float, largest: float) -> np.ndarray:
        """Return clouds of a sign or a point, with a size between `smallest` and `largest`."""
        return self._any(self.signs[sign], count) @ self._shapes(self.rng.uniform(smallest, largest, count))

    def _heights(self, count: int) -> np.ndarray:
        return self.rng.triangular(14, 33, 52, count)

    def _shapes(self, heights: np.ndarray) -> np.ndarray:
        """Return matrices that scale clouds to these heights, and widen, slant and turn them at random."""
        count = len(heights)
        turn, slant = self.rng.normal(0, 0.08, count), self.rng.normal(0, 0.16, count)
        width = np.exp(self.rng.normal(0, 0.22, count))
        return np.array([[width, turn], [slant - turn, np.ones(count)]]).transpose(2, 0, 1) * heights[:, None, None]

    def _middles(self, reach: np.ndarray) -> np.ndarray:
        """Return where to put characters that reach so far from their middles. Some cross the cell's lines."""
        room = np.maximum(np.array([CELL_WIDTH, CELL_HEIGHT]) / 2 - reach, 0)
        middles = np.clip(self.rng.normal(0, 1, reach.shape) * (1.7 + 0.3 * room), -room - 4, room + 4)
        is_on_line = self.rng.random(len(room)) < _SHARE_ON_THE_LINE
        middles[is_on_line, 1] = room[is_on_line, 1] + self.rng.normal(-1.5, 1.5, is_on_line.sum())
        return middles.clip(-13, 13)

    def _narrowed(self, clouds: np.ndarray, widest: np.ndarray) -> np.ndarray:
        """Narrow each cloud that is wider than its `widest`, in place."""
        clouds[:, :, 0] *= np.minimum(1, widest / (np.ptp(clouds[:, :, 0], axis=1) + 0.1))[:, None]
        return clouds

    def _placed(self, clouds: np.ndarray) -> np.ndarray:
        """Return the clouds at the size of handwriting, in pixels from their cells' middles."""
        count = len(clouds)
        clouds = self._narrowed(clouds @ self._shapes(self._heights(count)), self.rng.uniform(26, 40, count))
        clouds -= (clouds.min(axis=1, keepdims=True) + clouds.max(axis=1, keepdims=True)) / 2
        return clouds + self._middles(clouds.max(axis=1))[:, None]

    def _draw(self, *parts: np.ndarray, thinnest: float = 0.45) -> np.ndarray:
        """Draw the parts of each cell with one pen, from a fine tablet's to a felt tip."""
        radius = np.clip(np.exp(self.rng.normal(0.1, 0.42, len(parts[0]))), thinnest, 2.8)
        size = np.ptp(parts[0], axis=1).max(axis=1)
        felt = self.rng.random(len(size)) < 0.13
        radius[felt] = self.rng.uniform(2, 3.2, felt.sum())
        radius = np.where(size > 10, np.minimum(radius, size / 10), radius)
        return draw_clouds(np.concatenate(parts, axis=1), radius, self.rng)
