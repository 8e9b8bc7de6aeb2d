// What is wrong with the page as it is laid out now, with everything unfolded.
() => {
  const flaws = [];
  const all = (selector) => [...document.querySelectorAll(selector)];
  const describe = (element) => element.outerHTML.slice(0, 80);
  for (const details of all("details")) details.open = true;

  if (document.documentElement.scrollWidth > innerWidth) flaws.push("it scrolls sideways");
  if (all("xmp").length) flaws.push("typed text became markup");
  if (all("h1").length !== 1) flaws.push("it has not exactly one main heading");
  const ids = all("[id]").map((element) => element.id);
  if (new Set(ids).size < ids.length) flaws.push("an id is used twice");

  const controls = all("button, input, select, textarea, summary, nav a, a.button, a.line");
  for (const control of controls.filter((element) => element.checkVisibility())) {
    const label = control.labels?.[0];
    const name = control.ariaLabel || (label ?? control).innerText.trim();
    if (!name) flaws.push(`no name: ${describe(control)}`);
    const box = (control.closest("label") ?? control).getBoundingClientRect();
    if (Math.min(box.width, box.height) < 44) flaws.push(`too small: ${describe(control)}`);
    if (box.right > innerWidth) flaws.push(`cut off: ${describe(control)}`);
  }

  for (const text of all("svg text")) {
    const pixelSize = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
    if (pixelSize < 11 && innerWidth < 1200) flaws.push(`illegible: ${describe(text)}`);
  }
  for (const plot of all(".plot")) {
    const boxes = [...plot.querySelectorAll("text[y='100%'][text-anchor=middle]")].map((label) => label.getBoundingClientRect());
    if (boxes.slice(1).some((box, index) => box.left < boxes[index].right)) flaws.push("axis labels overlap");
  }

  const getTop = (element) => Math.round(element.getBoundingClientRect().top);
  const stats = all(".stat");
  if (new Set(stats.map((stat) => getTop(stat.querySelector(".value")) - getTop(stat))).size > 1) flaws.push("the figures do not line up");
  if (all(".quote dd > span").some((span) => span.getClientRects().length > 1)) flaws.push("a duration wraps");

  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  const linear = (value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
  const luminance = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour).length === 3 ? channels(colour) : behind(element.parentElement);
  };
  const hasText = (element) =>
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
  for (const element of all("body *:not(svg *)").filter((e) => hasText(e) && e.checkVisibility())) {
    const pair = [channels(getComputedStyle(element).color), behind(element)].map(luminance);
    const contrast = (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
    if (contrast < 4.5) flaws.push(`too faint: ${describe(element)}`);
  }
  return flaws;
}
