"""Opens a report.html in Chromium at desktop and phone widths, and fails if it is not sound.

Usage: check_page.py PAGE [--screenshots FOLDER]. Needs playwright, and Chromium or Chrome on PATH.
"""

import argparse
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

WIDTHS = {"desktop": 1280, "phone": 375}
BROWSERS = ("chromium", "chromium-browser", "google-chrome")

FIND_FAULTS = """() => {
  const faults = [], all = (selector, root = document) => [...root.querySelectorAll(selector)];
  all("details").forEach(details => details.open = true);
  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push(`the page scrolls sideways (${root.scrollWidth} px)`);
  for (const part of ["h1", ".verdict p", "table td", "figure svg", "figcaption", "#Method"])
    if (!all(part).some(element => element.checkVisibility())) faults.push(`nothing visible matches ${part}`);
  const ours = "h1,h2,h3,p,nav,a,div,table,thead,tbody,tr,th,td,details,summary,figure,figcaption,pre,code,ul,li,"
    + "svg,rect,line,polyline,polygon,circle,text";
  all(`body :not(${ours})`).forEach(element => faults.push(`text has become a <${element.localName}> element`));
  for (const link of all("a"))
    if (!document.getElementById(link.hash.slice(1))) faults.push(`the link ${link.href} leads nowhere`);
  for (const svg of all("svg")) {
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


def find_faults(browser: Browser, path: Path, width: int, screenshot: Path | None) -> list[str]:
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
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
    parser.add_argument("--screenshots", type=Path, help="a folder for a picture of the page at each width")
    options = parser.parse_args()
    executable = next(filter(None, map(shutil.which, BROWSERS)), None)
    if executable is None:
        parser.error(f"none of {', '.join(BROWSERS)} is on PATH")
    failed = False
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable)
        for name, width in WIDTHS.items():
            screenshot = options.screenshots / f"{name}.png" if options.screenshots else None
            faults = find_faults(browser, options.page, width, screenshot)
            print(f"{name}, {width} px: " + ("\n  ".join(["", *faults]) if faults else "sound"))
            failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
