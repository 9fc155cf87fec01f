// One card: its story, which verdicts change, and its curves and buttons, which they do not.

const MOST_SIMILAR = 3;
// The types that a plain deviation is not: a tag, and what it means.
const TYPES = {
  change: ["Lasting change", "The routine moved to a new level, and stayed there"],
  absence: ["Absence", "A channel stayed near its lowest for days"],
  silence: ["Silence", "No data came, where it usually does"],
  outage: ["Outage", "A channel dropped to zero, at hours when it never is"],
  stuck: ["Stuck", "A reading did not move, though it usually does"],
  variance: ["Unusual variation", "A channel varied much more, or less, than it usually does"],
  missed: ["Missed", "A regular event did not come"],
  "first time": ["First time", "This had not been seen before"],
  combination: ["Odd combination", "Each state is common, but they do not otherwise come together"],
  record: ["Record", "The highest or lowest so far"],
  "day shape": ["Unusual day", "The day did not follow its usual course"],
};

const momentOfCard = new WeakMap();
const momentOf = (card) => momentOfCard.get(card);

// A real link, so that it can be copied or opened in another tab.
function cardLink(moment, attributes, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    openCard(moment);
  };
  return html("a", { href: addressOf({ ...FIRST_VIEW, card: moment }), onclick, ...attributes }, children);
}

function momentLink(moment) {
  const label = [titleOf(moment), dateText(moment.start), moment.entity !== view.entity && moment.entity];
  return cardLink(moment, { class: "link", title: moment.reasons }, label.filter(Boolean).join(", "));
}

function clueFigure(moment, { channel, state, missing, curve }) {
  const chart = curveChart(curve), { times } = chart;
  if (Number.isNaN(chart.least)) return null;
  const from = Math.min(moment.start, ...times), to = Math.max(moment.end, Math.max(...times) + log.step);
  const x = (time) => (time - from) / (to - from);
  let latest = from; // where the clock goes back, the curve waits for it
  return chartFigure({
    title: channel.title, channel, chart, state, missing,
    xs: times.map((time) => x((latest = Math.max(latest, time)) + log.step / 2)),
    ticks: timeTicks(from, to, 5, log.step).map(([time, label]) => [x(time), label]),
    when: (i) => instantText(times[i], log.step),
    episode: [x(moment.start), x(moment.end)],
  });
}

function sharesBar(shares) {
  if (log.groups.length < 2 || shares.length < 2) return null;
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
    type: "text", dir: "auto", maxlength: 200, autocomplete: "off", placeholder: "Name it…", "aria-label": "Name",
    oninput: () => judge(moment, { name: field.value.trim() }),
    onchange: () => served && send(),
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
  Object.assign(view, NO_FILTERS, { tab: "landmarks", entity: moment.entity, depth: moment.weak ? "all" : null });
  zoomTo(moment.start - margin, moment.end + margin);
  $("timeline").focus();
}

function whenText({ type, start, end, entity }) {
  const ongoing = isOngoing({ type, entity, end });
  const span = ongoing ? `${log.step < DAY ? `${clockText(start)} ` : ""}to the end of the log` : spanText(start, end, log.step);
  return `${span} · ${durationText(end - start)} · `;
}

// The score as a button that explains it. A dismissed moment shows the one that it had.
function scoreParts({ score, untaught, verdict }) {
  const shownScore = verdict === "dismiss" ? untaught : score;
  const moved = verdict === "dismiss" ? " You dismissed it, so it ranks last."
    : scoreText(score) === scoreText(untaught) ? ""
    : ` Your verdicts ${score > untaught ? "raised" : "lowered"} it from ${scoreText(untaught).replace(/^score.|.chance$/, "")}.`;
  const about = html("p", { class: "about hint", hidden: "" }, log.aboutScores + moved);
  const onclick = ({ target }) => (target.ariaExpanded = !(about.hidden = !about.hidden));
  return [html("button", { class: "score", title: "What the score means", "aria-expanded": false, onclick }, scoreText(shownScore)), about];
}

function tagsOf(moment) {
  const [type, meaning] = entryOf(TYPES, moment.type) ?? [], { kind } = moment;
  // A kind that bears the user's name is not this moment's name.
  const namedKind = kind && moments.some((other) => other.name && kind.title.startsWith(other.name) && other.name !== moment.name);
  return html("p", { class: "tags" },
    moment.weak && html("span", { class: "tag weaker" }, moment.verdict === "dismiss" ? "dismissed" : "weaker episode"),
    labelled.has(moment) ? html("span", { class: "tag label" }, "Your label") : labels.length && !moment.weak && html("span", { class: "tag find" }, "New find"),
    type && html("span", { class: "tag type", title: meaning }, type),
    moment.entity !== null && html("bdi", { class: "tag entity" }, `${log.by} ${moment.entity}`),
    kind && html("bdi", { class: "tag kind", title: kind.rule }, namedKind ? `Kind: ${kind.title}` : kind.title));
}

function repeatsOf(moment) {
  if (log.probabilities) return null;
  const leader = byRank.get(moment.repeatOf);
  if (leader) return html("p", { class: "similar" }, "Repeats ", momentLink(leader));
  const group = moment.repeats && moments.filter((other) => other.repeatOf === moment.rank).sort((a, b) => a.start - b.start);
  return group && html("details", { class: "repeats" }, html("summary", {}, moment.repeats), html("p", { class: "similar" }, "Also ", group.map(momentLink)));
}

function storyOf(moment) {
  const { rank, start } = moment, [score, about] = scoreParts(moment), own = opinion(moment).name;
  const apart = (other) => other && (log.probabilities || (other.repeatOf !== rank && other.rank !== moment.repeatOf));
  const similar = moment.similar.map((other) => byRank.get(other)).filter(apart).slice(0, MOST_SIMILAR);
  return html("div", { class: "story" },
    html("header", {},
      html("span", { class: "rank", title: `Rank ${rank}` }, `${rank}`),
      html("h3", {},
        html("bdi", { class: "name" }, own || (titleOf(moment) && html("em", {}, titleOf(moment)))),
        cardLink(moment, { class: "date" }, html("time", { datetime: iso(start) }, fullDate(start)))),
      html("p", { class: "when" }, whenText(moment), score)),
    about,
    moment.context && html("p", { class: "context", dir: "auto" }, moment.context),
    html("p", { class: "reason" }, `${capital(moment.reasons)}.`.split(/(?<=;) /).flatMap((line, i) => [i && " ", html("span", {}, line)])),
    tagsOf(moment),
    moment.type !== "silence" && sharesBar(moment.shares),
    repeatsOf(moment),
    similar.length && html("p", { class: "similar" }, "Similar ", similar.map(momentLink)));
}

function toolsOf(moment) {
  const tool = (label, title, onclick) => html("button", { class: "link", title, onclick }, label);
  return html("p", { class: "tools" },
    tool("Timeline", "Zoom the timeline to this moment", () => showAround(moment)),
    tool("Save picture", "This card alone, as a PNG file", ({ target }) => savePicture(target.closest(".card"))),
    tool("Save page", "This card alone, as an HTML file", ({ target }) => savePage(target.closest(".card"))));
}

function makeCard(moment) {
  const figures = [...moment.clues.map((clue) => clueFigure(moment, clue)), moment.route.length && routeFigure(moment.route)].filter(Boolean);
  const curves = html("div", { class: "curves" }, figures.length ? figures : html("p", { class: "hint" }, "This page holds no curves for this moment."));
  const card = html("article", { tabindex: -1 }, html("div"), curves, actions(moment), toolsOf(moment));
  momentOfCard.set(card, moment);
  return updateCard(card);
}

// The story is replaced only if it would differ, so that what is open or focused in it stays.
function updateCard(card) {
  const moment = momentOf(card), { verdict, name } = opinion(moment), field = card.querySelector("input");
  const story = storyOf(moment), markup = story.innerHTML;
  if (markup !== card.drawnStory) card.firstChild.replaceWith(story);
  Object.assign(card, { drawnStory: markup, className: moment.weak ? "card weak" : "card", ariaLabel: `Rank ${moment.rank}, ${fullDate(moment.start)}` });
  Object.assign(card.dataset, { rank: moment.rank, judged: verdict });
  for (const button of card.querySelectorAll("[data-verdict]")) button.setAttribute("aria-pressed", button.dataset.verdict === verdict);
  if (field !== document.activeElement || !document.hasFocus()) field.value = name;
  return card;
}
