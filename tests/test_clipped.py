"""The check that the browser tests share must be able to fail."""

import pytest

LINE = "<span style='white-space: nowrap'>78.9 and a long tail after it</span>"


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (f"<div style='width: 60px; overflow: hidden; text-overflow: ellipsis'>{LINE}</div>", "cut off"),
        (f"<div style='width: 60px; overflow-x: auto'>{LINE}</div>", "cut off"),
        (f"<div style='height: 5px; overflow: hidden'>{LINE}</div>", "cut off"),
        (f"<section style='width: 60px'>{LINE}</section>", "spills out"),
        (f"<div style='margin-left: 300px'>{LINE}</div>", "leaves the window"),
        ("<svg width=50 height=50><text x=30 y=20>a long title</text></svg>", "cut off by its svg"),
        (f"<div style='height: 5px; overflow-y: auto'>{LINE}</div><p hidden>{LINE}</p>", None),
    ],
)
def test_hidden_text_is_found(browser, clipped, body, fault):
    with browser.new_page() as page:
        page.set_content(f"<!doctype html>{body}")
        found = clipped(page, [390])
    assert fault in found[-1] if fault else found == []
