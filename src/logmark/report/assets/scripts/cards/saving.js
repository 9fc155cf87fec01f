// One card as a file of its own, with nothing of the rest of the log.

const PICTURE_SCALE = 2, PICTURE_MARGIN = 12;

// Without its buttons, and without what tells of other moments.
function cardAlone(card) {
  const copy = card.cloneNode(true);
  for (const node of copy.querySelectorAll(".actions, .tools, .similar, .repeats, .about, .kind, .cursor, .reading")) node.remove();
  for (const node of copy.querySelectorAll("a, button")) node.replaceWith(...node.childNodes);
  if (!opinion(momentOf(card)).name) put(copy.querySelector(".name"));
  copy.dataset.judged = "";
  copy.classList.add("alone");
  return copy;
}

const fileNameOf = (card) => `landmark-${iso(momentOf(card).start).slice(0, 16).replace(":", "")}`;
const styleCopy = () => document.querySelector("style").cloneNode(true);

function savePage(card) {
  const moment = momentOf(card);
  const head = html("head", {},
    html("meta", { charset: "utf-8" }),
    html("meta", { "http-equiv": "Content-Security-Policy", content: "default-src 'none'; style-src 'unsafe-inline'" }),
    html("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    html("title", {}, opinion(moment).name || fullDate(moment.start)),
    styleCopy());
  const page = html("html", { lang: "en" }, head, html("body", {}, cardAlone(card)));
  saveFile(`${fileNameOf(card)}.html`, new Blob(["<!doctype html>\n", page.outerHTML], { type: "text/html" }));
}

// The browser draws the card inside an SVG image. That is as wide as the window, so that the same layout holds.
async function savePicture(card) {
  const width = card.offsetWidth + 2 * PICTURE_MARGIN;
  const frame = html("div", { class: "frame", style: `width:${width}px;padding:${PICTURE_MARGIN}px` }, cardAlone(card));
  document.body.append(frame);
  const height = frame.offsetHeight, size = { width: Math.max(innerWidth, width), height };
  const drawing = svg("svg", { ...size, style: `color-scheme:${isDark() ? "dark" : "light"}` }, svg("foreignObject", size, styleCopy(), frame));
  const image = new Image(), canvas = html("canvas", { width: PICTURE_SCALE * width, height: PICTURE_SCALE * height });
  // XML cannot hold most control characters, which a log's text may.
  const markup = new XMLSerializer().serializeToString(drawing).replace(/[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]/g, "");
  image.src = `data:image/svg+xml,${encodeURIComponent(markup.toWellFormed())}`;
  await image.decode();
  canvas.getContext("2d").drawImage(image, 0, 0, PICTURE_SCALE * size.width, PICTURE_SCALE * height);
  canvas.toBlob((blob) => saveFile(`${fileNameOf(card)}.png`, blob));
}
