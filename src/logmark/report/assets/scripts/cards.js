// The cards, drawn a few at a time as the reader nears the end of them.

const BATCH = 8;
const FARTHEST_SCROLL = 80; // a card further down than this opens in a dialog instead
const MOST_SIMILAR = 3;

const cardOf = (moment) => $("cards").querySelector(`[data-rank="${moment.rank}"]`);
const momentOf = (card) => byRank.get(Number(card.dataset.rank));

function momentLink(moment) {
  const label = [nameOf(moment), dateText(moment.start), moment.entity !== view.entity && moment.entity];
  const attributes = { class: "link", title: moment.reasons, onclick: () => peek(moment) };
  return html("button", attributes, label.filter(Boolean).join(", "));
}

function clueFigure(moment, { channel, state, curve }) {
  const chart = curveChart(curve), { times } = chart;
  const from = Math.min(moment.start, ...times), to = Math.max(moment.end, Math.max(...times) + log.step);
  const x = (time) => (time - from) / (to - from);
  let latest = from; // where the clock goes back, the curve waits for it
  return chartFigure({
    title: channelTitle(channel), channel, chart, state,
    xs: times.map((time) => x((latest = Math.max(latest, time)) + log.step / 2)),
    ticks: timeTicks(from, to, 5, log.step).map(([time, label]) => [x(time), label]),
    when: (i) => instantText(times[i], log.step),
    episode: [x(moment.start), x(moment.end)],
  });
}

function sharesBar(shares) {
  if (log.groups.length < 2) return null;
  const tone = (group) => `tone-${Math.max(0, log.groups.indexOf(group)) % COLOURS}`;
  return html("div", { class: "shares", title: "Each group's share of the evidence" },
    html("div", { class: "stack" }, shares.map(([group, share]) => html("i", { class: tone(group), style: `width:${share}%` }))),
    html("p", {}, shares.map(([group, share]) => html("span", {}, html("i", { class: `key ${tone(group)}` }), html("bdi", {}, group), ` ${share}%`))));
}

function actions(moment) {
  const button = (verdict, label) => html("button", {
    "data-verdict": verdict,
    onclick: () => judge(moment, { verdict: opinion(moment).verdict === verdict ? "" : verdict }),
  }, label);
  const field = html("input", {
    type: "text", dir: "auto", maxlength: 200, placeholder: "Name it…", "aria-label": "Name",
    oninput: () => judge(moment, { name: field.value.trim() }),
    onkeydown: (event) => {
      if (!["Enter", "Escape"].includes(event.key) || event.isComposing) return;
      event.preventDefault();
      field.closest(".card").focus();
    },
  });
  return html("div", { class: "actions" }, button("keep", "Keep"), button("dismiss", "Dismiss"), field);
}

function showAround(moment) {
  const margin = Math.max(2 * (moment.end - moment.start), 24 * log.step);
  $("peek").close();
  look({ ...NO_FILTERS, entity: moment.entity, depth: DEPTHS.find((depth) => depth >= Math.max(view.depth, moment.rank)) });
  zoomTo(moment.start - margin, moment.end + margin);
  $("timeline").focus();
}

function makeCard(moment) {
  const { rank, start, end } = moment, kind = log.kinds[moment.kind];
  const similar = moment.similar.map((other) => byRank.get(other)).filter(Boolean).slice(0, MOST_SIMILAR);
  const story = html("div", { class: "story" },
    html("header", {},
      html("span", { class: "rank", title: `Rank ${rank}` }, `${rank}`),
      html("h3", {}, html("bdi", { class: "name" }), html("time", { datetime: iso(start) }, fullDate(start))),
      html("button", { class: "link", title: "Zoom the timeline to this moment", onclick: () => showAround(moment) }, "Timeline"),
      html("p", { class: "when" }, [spanText(start, end, log.step), durationText(end - start), scoreText(moment.score)].join(" · "))),
    html("p", { class: "reason" }, `${capital(moment.reasons)}.`),
    html("p", { class: "tags" },
      moment.weak && html("span", { class: "tag weaker" }, "weaker episode"),
      moment.entity !== null && html("bdi", { class: "tag entity" }, `${log.by} ${moment.entity}`),
      kind && html("bdi", { class: "tag", title: kind.rule }, kind.title)),
    sharesBar(moment.shares),
    similar.length && html("p", { class: "similar" }, "Similar ", similar.map(momentLink)));
  const figures = moment.clues.map((clue) => clueFigure(moment, clue));
  const curves = html("div", { class: "curves" }, figures.length ? figures : html("p", { class: "hint" }, "To keep this page small, only the best moments have curves."));
  const attributes = { class: moment.weak ? "card weak" : "card", "data-rank": rank, tabindex: -1, "aria-label": `Rank ${rank}, ${fullDate(start)}` };
  return showOpinion(html("article", attributes, story, curves, actions(moment)));
}

function showOpinion(card) {
  const moment = momentOf(card), { verdict, name } = opinion(moment), field = card.querySelector("input");
  card.dataset.judged = verdict;
  put(card.querySelector(".name"), name || (nameOf(moment) && html("em", {}, `Like “${nameOf(moment)}”`)));
  for (const button of card.querySelectorAll("[data-verdict]")) button.setAttribute("aria-pressed", button.dataset.verdict === verdict);
  if (field !== document.activeElement) field.value = name;
  return card;
}

function drawMore(count = BATCH) {
  const drawn = $("cards").childElementCount;
  $("cards").append(...shown.slice(drawn, drawn + count).map(makeCard));
  // Observing afresh reports again if the end is still near.
  nearEnd.disconnect();
  if (drawn + count < shown.length) nearEnd.observe($("end"));
}

const nearEnd = new IntersectionObserver((entries) => entries.at(-1).isIntersecting && drawMore(), { rootMargin: "800px" });

function drawCards() {
  const weak = shown.filter((moment) => moment.weak).length, strong = shown.length - weak;
  const parts = [(strong || !weak) && counted(strong, "landmark"), weak && counted(weak, "weaker episode")];
  put($("status"), parts.filter(Boolean).join(" and "));
  put($("cards"));
  drawMore();
  const hidden = matching.filter((moment) => !isInDepth(moment)), lesser = hidden.filter((moment) => !moment.weak).length;
  const nothing = log.count || view.depth ? "Nothing here matches." : "Nothing in this log stands out from its routine.";
  const more = lesser ? counted(lesser, "more landmark") : counted(hidden.length, "weaker episode");
  put($("end"),
    !shown.length && html("p", {}, nothing),
    hidden.length && html("button", { id: "more", onclick: () => deepen(lesser ? log.count : lastRank) }, `Show ${more}`));
}

// Show more, and go to the first of them.
function deepen(depth) {
  const before = view.depth;
  look({ depth });
  reveal(shown.find((moment) => moment.rank > before));
}

function peek(moment) {
  put($("peek").lastElementChild, makeCard(moment));
  if (!$("peek").open) $("peek").showModal();
  $("peek").querySelector(".card").focus();
}

function reveal(moment) {
  const missing = shown.indexOf(moment) + 1 - $("cards").childElementCount;
  if (!shown.includes(moment) || missing > FARTHEST_SCROLL) return peek(moment);
  if (missing > 0) drawMore(missing + 1);
  cardOf(moment).focus({ preventScroll: true });
  cardOf(moment).scrollIntoView({ block: "center" });
}
