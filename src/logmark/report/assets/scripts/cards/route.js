// A sketch of a route: its stops in order, north up, with a scale and no map.

const SKETCH = { width: 320, height: 150, margin: 30 };

function distanceText(km) {
  return km < 1 ? `${Math.round(1000 * km)} m` : `${km.toLocaleString("en")} km`;
}

function routeFigure(route) {
  const { width, height, margin } = SKETCH, [xs, ys] = [1, 2].map((axis) => route.map((stop) => stop[axis]));
  const [[left, right], [bottom, top]] = [xs, ys].map((values) => [Math.min(...values), Math.max(...values)]);
  const scale = Math.min((width - 4 * margin) / (right - left || 0.1), (height - 2 * margin) / (top - bottom || 0.1)); // per km
  const stops = route.map(([name, x, y]) => ({ name, x: width / 2 + scale * (x - (left + right) / 2), y: height / 2 - scale * (y - (bottom + top) / 2) }));
  // Each leg bends to its right, so that the way out and the way back both show.
  const legs = stops.slice(1).map((to, i) => {
    const from = stops[i];
    return `M${from.x} ${from.y}Q${(from.x + to.x) / 2 - (to.y - from.y) / 8} ${(from.y + to.y) / 2 + (to.x - from.x) / 8} ${to.x} ${to.y}`;
  });
  const places = [...new Map(stops.map((stop) => [stop.name, stop])).values()], captioned = [];
  for (const stop of places) if (captioned.every((other) => Math.abs(other.x - stop.x) > 48 || Math.abs(other.y - stop.y) > 14)) captioned.push(stop);
  const longest = width / 4 / scale, power = 10 ** Math.floor(Math.log10(longest)), km = power * [5, 2, 1].find((n) => n * power <= longest);
  const order = stops.map((stop) => stop.name).join(", ");
  return html("figure", { class: "chart route" },
    html("figcaption", {}, "route"),
    svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Route: ${order}` },
      svg("title", {}, order),
      svg("path", { class: "leg", d: legs.join("") }),
      places.map(({ x, y }, i) => svg("circle", { class: i ? "stop" : "stop first", cx: x, cy: y, r: 3.5 })),
      captioned.map(({ name, x, y }) => svg("text", { x, y: y > height / 2 ? y + 15 : y - 8, "text-anchor": "middle" }, name)),
      svg("path", { class: "ruler", d: `M2 ${height - 8}v4h${km * scale}v-4` }),
      svg("text", { x: km * scale + 7, y: height - 3 }, distanceText(km)),
      svg("text", { x: width - 2, y: height - 3, "text-anchor": "end" }, "north ↑")));
}
