// The time axis of the timelines and the slider.

// Memory reaches back years but is thick with recent weeks, so half the axis is shared out by time and half by
// the number of dates. Positions are in percent.
function timeScale(days) {
  const known = [...new Set(days)].sort((a, b) => a - b);
  if (!known.length) known.push(TODAY);
  const span = known.at(-1) - known[0];
  const inner = known.map((day, i) => (span ? 5 + 45 * ((day - known[0]) / span + i / (known.length - 1)) : 50));
  const [stops, positions] = [[known[0] - Math.max(30, Math.round(span / 20)), ...known, known.at(-1) + 30], [0, ...inner, 100]];
  return {
    latest: known.at(-1),
    position: (day) => interpolate(day, stops, positions),
    day: (position) => Math.round(interpolate(position, positions, stops)),
  };
}

function interpolate(value, from, to) {
  const above = from.findIndex((stop) => stop >= value);
  if (above <= 0) return to.at(above);
  const part = (value - from[above - 1]) / (from[above] - from[above - 1]);
  return to[above - 1] + part * (to[above] - to[above - 1]);
}

// The roundest dates get a label first, and then others wherever there is room.
function drawAxis(scale) {
  const monthOf = (day) => new Date(day * DAY_MS).getUTCFullYear() * 12 + new Date(day * DAY_MS).getUTCMonth();
  const [first, last] = [monthOf(scale.day(0)) + 1, monthOf(scale.day(100))];
  const ticks = [];
  for (const step of [1200, 120, 60, 12, 6, 3, 1])
    for (let month = last - (last % step); month >= first; month -= step) {
      const day = new Date(0).setUTCFullYear(Math.floor(month / 12), month % 12, 1) / DAY_MS;
      const position = scale.position(day);
      if (ticks.every((tick) => Math.abs(tick.position - position) > 13)) ticks.push({ position, day, month });
    }
  byId("axis").replaceChildren(
    ...ticks.sort((a, b) => a.day - b.day).map(({ position, day, month }) => {
      const label = html("span", "", dateOf(day).slice(0, month % 12 ? 7 : 4));
      label.style.left = `${position}%`;
      return label;
    }),
  );
}
