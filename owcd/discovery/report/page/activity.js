// For each class, the events that began in each hour of the day.

byId("activity").hidden = document.querySelector('nav a[href="#activity"]').hidden = !data.activity.length;
for (const [label, hours] of data.activity) {
  const [total, most] = [hours.reduce((sum, count) => sum + count), Math.max(...hours)];
  const bars = hours.map((count, hour) => {
    const bar = make("i", { title: `${hour}:00 to ${hour}:59: ${countOf(count, "event")}` });
    bar.style.backgroundSize = `100% ${100 * count / most}%`;
    return bar;
  });
  byId("activity-plots").append(make("div", { className: "card" },
    make("b", {}, label), " ", muted(`${countOf(total, "event")}, at most ${number(most)} in an hour`),
    make("div", { className: "hours", role: "img", ariaLabel: `Events by hour from midnight: ${hours.join(", ")}` }, ...bars),
    make("div", { className: "hour-axis muted" }, ...[0, 6, 12, 18, 24].map((hour) => make("span", {}, `${hour}h`)))));
}
