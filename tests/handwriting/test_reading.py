import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from sklearn.datasets import load_digits

from annexam.handwriting import network
from annexam.handwriting.cells import CELL_HEIGHT, CELL_WIDTH, MARGIN, MEASURES, VIEW, cut, prepare, strip_shape
from annexam.handwriting.pen import Writer, darken
from annexam.handwriting.reading import ACCEPT, ACCEPT_BLANK, Grammar, read_boxes
from annexam.handwriting.strikes import is_struck_through

CELLS = [(MARGIN + CELL_WIDTH * index, MARGIN, CELL_WIDTH, CELL_HEIGHT) for index in range(8)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def printed_box(line=90, shift=0):
    image = Image.new("L", strip_shape(len(CELLS))[::-1], 255)
    for left, top, width, height in CELLS:
        ImageDraw.Draw(image).rectangle(
            (left + shift, top + shift, left + shift + width, top + shift + height), None, line
        )
    return image


def written(text, rng, **style):
    image = printed_box()
    replace(Writer.random(rng), **style).write(image, text, CELLS, rng)
    return image


def scanned(image, rng):
    noisy = np.clip(np.asarray(image) + rng.normal(-4, 4, image.size[::-1]), 0, 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(noisy).save(file, "JPEG", quality=60)
    return np.asarray(Image.open(file))


def read(images, rng, grammar=Grammar.NUMBER):
    return read_boxes([scanned(image, rng) for image in images], grammar)


def accepted(readings, texts):
    return np.mean([r.text == text and r.confidence >= ACCEPT for r, text in zip(readings, texts, strict=True)])


def test_real_digits_by_writers_that_it_never_saw(rng):
    collection = load_digits()
    images, texts = [], []
    for start in range(0, 1795, 5):
        images.append(printed_box())
        texts.append("".join(map(str, collection.target[start : start + 5])))
        for blocks, (left, top, _, _) in zip(collection.images[start : start + 5], CELLS, strict=False):
            blurred = Image.fromarray((blocks * 15.9).astype(np.uint8)).resize((32, 32), Image.Resampling.BICUBIC)
            ink = blurred.point(lambda cover: min(255, max(0, (cover - 90) * 3)))
            darken(images[-1], ink, (left + 2, top + 8), 0.85)
    readings = read(images, rng)
    pairs = [pair for r, text in zip(readings, texts, strict=True) for pair in zip(r.cells, text, strict=False)]
    # These digits have only 8 by 8 pixels. The bounds guard against a worse reader, and are not its targets.
    assert np.mean([cell.text == digit for cell, digit in pairs]) > 0.975
    assert np.mean([cell.text == digit for cell, digit in pairs if cell.confidence > 0.9]) > 0.99


@pytest.mark.parametrize("style", [{}, {"darkness": 0.3}, {"thickness": 0.1}, {"height": 0.38}, {"slant": 0.35}])
def test_simulated_numbers_are_accepted_in_many_styles(style, rng):
    texts = [f"{rng.normal(0, 20):.3f}" for _ in range(60)]
    assert accepted(read([written(text, rng, **style) for text in texts], rng), texts) >= 0.9


@pytest.mark.parametrize(("text", "expected"), [("-0,25", "-0.25"), ("   42", "42"), ("+.5", "+.5"), ("- 7", "-7")])
def test_commas_signs_and_skipped_cells(text, expected, rng):
    assert accepted(read([written(text, rng) for _ in range(20)], rng), [expected] * 20) >= 0.9


def test_a_point_squeezed_in_beside_a_digit(rng):
    images = [written("314", rng, width=0.8, height=0.55) for _ in range(20)]
    for image in images:
        ImageDraw.Draw(image).ellipse((35, 42, 38, 45), 40)
    assert accepted(read(images, rng), ["3.14"] * 20) >= 0.8


@pytest.mark.parametrize(
    ("text", "grammar", "expected"),
    [("3 14", Grammar.NUMBER, "3.14"), ("3 14", Grammar.ID, "314"), ("3", Grammar.NUMBER, "3")],
)
def test_a_dot_on_the_bottom_line_is_a_point_only_inside_a_number(text, grammar, expected, rng):
    images = [written(text, rng) for _ in range(10)]
    for image in images:
        ImageDraw.Draw(image).ellipse((58, 53, 61, 56), 40)
    assert accepted(read(images, rng, grammar), [expected] * 10) >= 0.9


@pytest.mark.parametrize(("ends", "expected"), [((27, 53), "3.25"), ((16, 42), "3125"), ((26, 39), "3125")])
def test_a_long_comma_hangs_below_the_digits_and_a_1_does_not(ends, expected, rng):
    images = [written("3 25", rng, height=0.55) for _ in range(20)]
    for image in images:
        ImageDraw.Draw(image).line((62, ends[0], 58, ends[1]), 40, 2)
    assert accepted(read(images, rng), [expected] * 20) >= 0.8


def test_a_gap_with_no_dot_is_no_point(rng):
    assert accepted(read([written("3 14", rng) for _ in range(20)], rng), ["314"] * 20) >= 0.9


def test_the_network_is_not_shown_the_printed_lines(rng):
    image = printed_box(line=0)
    ImageDraw.Draw(image).line((60, 10, 60, 50), 120, 2)
    (view,) = prepare(cut(np.asarray(image))).views
    assert view[:, 14:18].max() > 0.8 and view[:, :12].max() < 0.1 and view[:, 20:].max() < 0.1


def test_an_empty_box_is_blank_whatever_its_lines_and_noise(rng):
    readings = read([printed_box(line, shift) for line in (0, 90, 200) for shift in (-2, 0, 2)], rng)
    assert [(reading.text, reading.confidence >= ACCEPT_BLANK) for reading in readings] == [("", True)] * 9


def test_specks_are_not_points(rng):
    images = [written("12 34", rng) for _ in range(20)]
    for image in images:
        image.putpixel((int(rng.integers(84, 108)), int(rng.integers(12, 48))), 130)
    assert [reading.text for reading in read(images, rng) if "." in reading.text] == []


@pytest.mark.parametrize("darkness", [0.12, 0.16, 0.25])
def test_faint_pencil_is_never_surely_blank(darkness, rng):
    readings = read([written(digit, rng, darkness=darkness) for digit in "0123456789" * 5], rng)
    assert [reading for reading in readings if reading.text == "" and reading.confidence >= ACCEPT_BLANK] == []


def scribble(image, rng):
    Writer.random(rng).cross_out(image, CELLS[1], rng)


def strike_through(image, rng):
    ImageDraw.Draw(image).line((4, rng.uniform(24, 36), 120, rng.uniform(24, 36)), 40, 2)


def fill_in(image, rng):
    ImageDraw.Draw(image).rectangle((CELLS[3][0], MARGIN, CELLS[4][0], MARGIN + CELL_HEIGHT), int(rng.integers(150)))


def add_letter(image, rng):
    ImageDraw.Draw(image).text((CELLS[3][0] + 6, 6), str(rng.choice(list("exkA%"))), 30, ImageFont.load_default(36))


def add_two_digits_in_one_cell(image, rng):
    halves = [(CELLS[3][0] + offset, MARGIN, 16, CELL_HEIGHT) for offset in (2, 18)]
    replace(Writer.random(rng), width=0.7, height=0.55).write(image, str(rng.integers(22, 99)), halves, rng)


@pytest.mark.parametrize("spoil", [scribble, strike_through, fill_in, add_letter, add_two_digits_in_one_cell])
def test_what_is_no_character_is_never_accepted(spoil, rng):
    images = [written(str(rng.integers(100, 1000)), rng) for _ in range(20)]
    for image in images:
        spoil(image, rng)
    assert [reading.text for reading in read(images, rng) if reading.confidence >= ACCEPT] == []


@pytest.mark.parametrize(("text", "grammar"), [("1.2.3", Grammar.NUMBER), ("4-2", Grammar.NUMBER), ("-42", Grammar.ID)])
def test_clear_writing_is_not_bent_to_fit_the_grammar(text, grammar, rng):
    readings = read([written(text, rng) for _ in range(20)], rng, grammar)
    assert max(reading.confidence for reading in readings) < ACCEPT


def test_a_reading_does_not_depend_on_the_other_boxes(rng):
    strips = [scanned(written(str(rng.integers(10**7)), rng), rng) for _ in range(70)]
    for together, strip in zip(read_boxes(strips), strips, strict=True):
        [alone] = read_boxes([strip])
        assert (alone.text, alone.confidence) == (together.text, pytest.approx(together.confidence, abs=0.002))


def test_any_picture_gives_probabilities(rng):
    flat = [np.full(strip_shape(3), grey, np.uint8) for grey in (0, 128, 255)]
    noise = [rng.integers(low, 256, strip_shape(cells), np.uint8) for low in (0, 200) for cells in (1, 30)]
    readings = read_boxes(flat + noise)
    assert [len(reading.cells) for reading in readings] == [3, 3, 3, 1, 30, 1, 30]
    assert [reading.confidence for reading in readings[:3]] == [0, 0, 1]
    for reading in readings:
        assert 0 <= reading.confidence + sum(chance for _, chance in reading.alternatives) <= 1.0001
    assert read_boxes([]) == []


def test_a_strip_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"\(60, 84\)"):
        read_boxes([np.zeros((60, 80), np.uint8)])


def test_the_pen_refuses_a_text_that_does_not_fit(rng):
    with pytest.raises(ValueError, match="does not fit in 8 cells"):
        written("123456789", rng)


def test_it_imports_only_numpy_and_pillow():
    script = (
        "import sys; before = set(sys.modules); import annexam.handwriting.reading, annexam.handwriting.pen;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    imported = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    # NumPy brings Cython's modules, and an older Pillow brings cffi where that is installed.
    assert {name for name in imported.split() if "cython" not in name and name != "cffi"} == {"annexam", "numpy", "PIL"}


@pytest.mark.torch
def test_numpy_computes_what_pytorch_trained(monkeypatch, rng):
    import torch

    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "handwriting")
    from train import Network

    torch.manual_seed(0)
    twin = Network()
    views, measures = rng.random((40, VIEW, VIEW), np.float32), rng.random((40, MEASURES), np.float32)
    inputs = torch.from_numpy(views), torch.from_numpy(measures)
    with torch.no_grad():
        twin.output.weight *= 20
        for _ in range(30):  # so that batch normalisation has something to fold in
            twin(*inputs)
        logits = twin.eval()(*inputs).split([len(network.CHARACTERS), len(network.SQUEEZED)], dim=1)
    monkeypatch.setattr(network, "_weights", lambda _: {k: v.astype(np.float32) for k, v in twin.arrays().items()})
    for ours, theirs in zip(network.classify(network.FIRST, views, measures), logits, strict=True):
        assert ours == pytest.approx(theirs.softmax(dim=1).numpy(), abs=0.01)


@pytest.mark.torch
def test_training_can_go_on_from_the_shipped_weights(monkeypatch, rng):
    import torch

    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "handwriting")
    from train import Network

    strips = [scanned(written(str(rng.integers(10**7, 10**8)), rng), rng) for _ in range(20)]
    _, views, measures = prepare(np.concatenate([cut(strip) for strip in strips]))
    twin = Network()
    with np.load(network.FIRST) as arrays, torch.no_grad():
        twin.restore(arrays, torch.from_numpy(views))
        logits = twin(torch.from_numpy(views), torch.from_numpy(measures))[:, : len(network.CHARACTERS)]
    shipped = network.classify(network.FIRST, views, measures).characters
    assert logits.softmax(dim=1).numpy() == pytest.approx(shipped, abs=0.02)


@pytest.mark.parametrize(("ends", "shade"), [((48, 12), 40), ((32, 28), 40), ((33, 29), 195)])
def test_a_line_through_two_digits_is_noticed_also_in_pencil(ends, shade, rng):
    images = [written(str(rng.integers(10, 100)), rng) for _ in range(30)]
    for image in images:
        ImageDraw.Draw(image).line((9, ends[0], 75, ends[1]), shade, 2)
    assert max(reading.confidence for reading in read(images, rng)) == 0


def test_a_slashed_zero_is_a_zero(rng):
    images = [written("505", rng, height=0.6) for _ in range(30)]
    for image in images:
        lean, reach = rng.uniform(0.4, 0.8), rng.uniform(12, 19)
        ImageDraw.Draw(image).line((60 - lean * reach, 30 + reach, 60 + lean * reach, 30 - reach), 50, 2)
    assert accepted(read(images, rng), ["505"] * 30) >= 0.8


def test_a_black_speck_does_not_hide_faint_pencil(rng):
    images = [written(digit, rng, darkness=0.16) for digit in "0123456789" * 3]
    for image in images:
        ImageDraw.Draw(image).rectangle((10, 11, 11, 12), 0)
    assert [r for r in read(images, rng) if r.text == "" and r.confidence >= ACCEPT_BLANK] == []


def test_a_longer_answer_that_was_rubbed_out_is_passed_over(rng):
    images = [written("583062", rng, darkness=0.12) for _ in range(20)]
    for image in images:
        replace(Writer.random(rng), darkness=0.9).write(image, "4.7", CELLS, rng)
    assert accepted(read(images, rng), ["4.7"] * 20) >= 0.8


def test_a_speckled_black_and_white_scan(rng):
    texts = [f"{rng.normal(0, 20):.3f}" for _ in range(40)]
    strips = [np.array(written(text, rng)) for text in texts]
    for strip in strips:
        strip[rng.random(strip.shape) < 0.002] = 0
    assert accepted(read_boxes(strips), texts) >= 0.8


@pytest.mark.parametrize("is_struck", [False, True])
def test_wide_zeros_that_touch_are_told_from_a_wavy_strike(is_struck, rng):
    image = written("2.", rng)
    for left, *_ in CELLS[2:6]:
        ImageDraw.Draw(image).ellipse((left + 1, 13, left + CELL_WIDTH - 1, 47), None, 40, 2)
    if is_struck:
        ImageDraw.Draw(image).line([(x, 30 + 5 * np.sin(x / 9)) for x in range(80, 220)], 40, 2)
    assert is_struck_through(scanned(image, rng)) == is_struck


def test_a_steep_wave_through_the_last_digits_is_never_accepted(rng):
    images = [written(f"{rng.uniform(1, 9):.4f}", rng) for _ in range(100)]
    for image in images:
        phase = rng.uniform(0, 7)
        ImageDraw.Draw(image).line([(x, 30 + 8 * np.sin(x / 4.8 + phase)) for x in range(90, 220)], 40, 2)
    assert [reading.text for reading in read(images, rng) if reading.confidence >= ACCEPT] == []
