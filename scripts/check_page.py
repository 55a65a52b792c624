"""Opens a report.html in Chromium on a desktop, on a phone, in the dark and in print, and fails if it is not sound.

Usage: check_page.py PAGE [--screenshots FOLDER]. Needs playwright, and Chromium or Chrome on PATH.
"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import Literal

from playwright.sync_api import Browser, sync_playwright

# Each view's width, medium and colour scheme. In print, the width is that of the text on A4 paper.
VIEWS: dict[str, tuple[int, Literal["screen", "print"], Literal["light", "dark"]]] = {
    "desktop": (1366, "screen", "light"),
    "phone": (390, "screen", "light"),
    "dark": (1366, "screen", "dark"),
    "print": (718, "print", "light"),
}
BROWSERS = ("chromium", "chromium-browser", "google-chrome")

FIND_FAULTS = """() => {
  const faults = [], all = (selector, root = document) => [...root.querySelectorAll(selector)];
  // Folded tables must reach the paper without being opened.
  if (!matchMedia("print").matches) all("details").forEach(details => details.open = true);
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push(`the page scrolls sideways (${root.scrollWidth} px)`);
  for (const part of ["h1", ".verdict p", "table td", "figure svg", "figcaption", "#Method"])
    if (!all(part).some(element => element.checkVisibility())) faults.push(`nothing visible matches ${part}`);
  for (const cell of all("td")) {
    const {left, right} = cell.getBoundingClientRect();
    if (!cell.checkVisibility() || left < 0 || right > root.clientWidth) faults.push(`"${cell.textContent}" is hidden`);
  }
  if (all("figure").some(figure => !figure.querySelector("a[download]"))) faults.push("a figure has no download");
  for (const table of all("table")) {
    let next = table;
    while (next && next.localName != "p") next = next.nextElementSibling;
    if (!next?.querySelector("a[download]")) faults.push("a table has no download");
  }
  const isDark = getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128;
  if (isDark != matchMedia("(prefers-color-scheme: dark)").matches) faults.push("the colour scheme is not followed");
  const ours = "h1,h2,h3,p,nav,a,div,span,table,thead,tbody,tr,th,td,details,summary,figure,figcaption,pre,code,ul,li,"
    + "svg,rect,line,polyline,polygon,circle,text";
  all(`body :not(${ours})`).forEach(element => faults.push(`text has become a <${element.localName}> element`));
  for (const link of all("a:not([download])"))
    if (!document.getElementById(link.hash.slice(1))) faults.push(`the link ${link.href} leads nowhere`);
  for (const svg of all("svg").filter(svg => svg.checkVisibility())) {
    const frame = svg.getBoundingClientRect();
    const texts = all("text", svg).filter(text => text.textContent.trim()).map(text => ({
      words: text.textContent.trim(),
      box: text.getBoundingClientRect(),
      size: text.getAttribute("font-size") * frame.width / svg.viewBox.baseVal.width,
    }));
    texts.forEach(({words, box, size}, index) => {
      if (size < 7.5) faults.push(`"${words}" is only ${size.toFixed(1)} px high`);
      if (box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom)
        faults.push(`"${words}" sticks out of its figure`);
      const shared = (other, start, end) => Math.min(box[end], other[end]) - Math.max(box[start], other[start]);
      for (const other of texts.slice(0, index))
        if (shared(other.box, "left", "right") > 3 && shared(other.box, "top", "bottom") > 3)
          faults.push(`"${words}" overlaps "${other.words}"`);
    });
  }
  return faults;
}"""


def find_faults(browser: Browser, path: Path, view: str, screenshot: Path | None) -> list[str]:
    width, medium, scheme = VIEWS[view]
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    page.emulate_media(media=medium, color_scheme=scheme)
    address = path.resolve().as_uri()
    requests: list[str] = []
    errors: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(address)
    if screenshot:
        page.screenshot(path=screenshot, full_page=True)
    faults: list[str] = page.evaluate(FIND_FAULTS)
    page.close()
    return faults + errors + [f"the page fetches {url}" for url in requests if url != address]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--screenshots", type=Path, help="a folder for a picture of the page in each view")
    options = parser.parse_args()
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        parser.error(f"none of {', '.join(BROWSERS)} is on PATH")
    failed = False
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        for name in VIEWS:
            screenshot = options.screenshots / f"{name}.png" if options.screenshots else None
            faults = find_faults(browser, options.page, name, screenshot)
            print(f"{name}: " + ("\n  ".join(["", *faults]) if faults else "sound"))
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
