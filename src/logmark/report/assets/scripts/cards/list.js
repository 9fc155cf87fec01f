// The list of cards, drawn a few at a time as the reader nears its end, and the dialog that shows one.

const BATCH = 8;
const FARTHEST_SCROLL = 80; // a card further down than this opens in the dialog instead

const drawnCards = () => [...$("cards").children];
const cardOf = (moment) => drawnCards().find((card) => momentOf(card) === moment);

function drawMore(count = BATCH) {
  const drawn = $("cards").childElementCount;
  for (const moment of shown.slice(drawn, drawn + count)) $("cards").append(makeCard(moment));
  // Observing afresh reports again if the end is still near.
  nearEnd.disconnect();
  if (drawn + count < shown.length) nearEnd.observe($("end"));
}

const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && drawMore(), { rootMargin: "800px" });

function drawStatus() {
  const strong = landmarksOf(selected).length, weak = selected.length - strong, repeats = selected.length - unfolded(selected).length;
  const parts = [(strong || !weak) && counted(strong, "landmark"), weak && counted(weak, "weaker episode")];
  put($("status"), parts.filter(Boolean).join(" and "), repeats && `, with ${counted(repeats, "repeat")} folded`);
  const lesser = landmarksOf(matching).length - strong, hidden = matching.length - selected.length;
  const nothing = ranking.count || isFiltered() ? "Nothing here matches." : "Nothing in this log stands out from its routine.";
  const more = lesser ? counted(lesser, "more landmark") : counted(hidden, "weaker episode");
  put($("end"),
    !shown.length && html("p", {}, nothing),
    hidden && html("button", { id: "more", onclick: () => deepen(lesser ? "landmarks" : "all") }, `Show ${more}`));
}

function drawCards() {
  drawStatus();
  put($("cards"));
  document.body.style.minHeight = "";
  drawMore();
  drawDialog();
}

// The card under the reader: the lowest in sight that was just judged, has the focus or the pointer; or else the top one.
function cardInUse(judged) {
  const inSight = drawnCards().filter((card) => {
    const { top, bottom } = card.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  });
  return inSight.findLast((card) => momentOf(card) === judged || card.matches(":focus-within, :hover")) ?? inSight[0];
}

// After a verdict, that card and those above it stay where they are, even if dismissed. The rest follow in their new order.
function rerankCards(judged, drawRest) {
  const cards = drawnCards(), anchor = cardInUse(judged), top = anchor?.getBoundingClientRect().top;
  const held = new Set(cards.slice(0, cards.indexOf(anchor) + 1).map(momentOf)), old = new Map(cards.map((card) => [momentOf(card), card]));
  if (view.kind !== null && !ranking.kinds.some((kind) => kind.title === view.kind)) view.kind = momentOf(anchor)?.kind?.title ?? null;
  document.body.style.minHeight = `${document.body.offsetHeight}px`; // or a shorter list would pull the card down
  if (anchor) anchor.style.minHeight = `${anchor.getBoundingClientRect().height}px`; // or its buttons would move
  select();
  shown = [...held, ...shown.filter((moment) => !held.has(moment))];
  const wanted = shown.slice(0, Math.max(cards.length, BATCH)).map((moment) => (old.has(moment) ? updateCard(old.get(moment)) : makeCard(moment)));
  for (const card of cards) if (!wanted.includes(card)) card.remove();
  wanted.forEach((card, place) => $("cards").children[place] !== card && $("cards").insertBefore(card, $("cards").children[place] ?? null));
  drawMore(0);
  drawStatus();
  drawRest();
  if (anchor) scrollBy(0, anchor.getBoundingClientRect().top - top);
  document.body.style.minHeight = `${Math.ceil(scrollY) + innerHeight}px`;
  if ($("peek").open) updateCard($("peek").querySelector(".card"));
}

// Show more, and go to the first of them.
function deepen(depth) {
  const before = new Set(shown);
  look({ depth });
  const first = shown.find((moment) => !before.has(moment));
  if (first) reveal(first);
}

function drawDialog() {
  if (!view.card) return $("peek").close();
  put($("peek").lastElementChild, makeCard(view.card));
  if (!$("peek").open) $("peek").showModal();
  $("peek").querySelector(".card").focus();
}

// In the dialog; null closes it.
function openCard(moment) {
  view.card = moment;
  writeAddress("");
  drawDialog();
}

function reveal(moment) {
  const missing = shown.indexOf(moment) + 1 - $("cards").childElementCount;
  if (!shown.includes(moment) || missing > FARTHEST_SCROLL) return;
  if (missing > 0) drawMore(missing + 1);
  cardOf(moment).focus({ preventScroll: true });
  cardOf(moment).scrollIntoView({ block: "center" });
}

// The address is written first, so that Back returns to where the reader was.
function goTo(moment, source = "") {
  const place = shown.indexOf(moment);
  if (place < 0 || place >= $("cards").childElementCount + FARTHEST_SCROLL) return openCard(moment);
  view.at = moment;
  writeAddress(source);
  reveal(moment);
}

function startCards() {
  $("peek").onclick = ({ target }) => (target === $("peek") || target === $("close")) && $("peek").close();
  $("peek").onclose = () => view.card && !$("peek").open && openCard(null);
  addEventListener("beforeprint", () => {
    drawMore(shown.length);
    for (const repeats of document.querySelectorAll(".repeats")) repeats.open = true;
  });
}
