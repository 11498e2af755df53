// The tree. Nodes below leaves.length are classes; join number i makes the node leaves.length + i.

function drawTree({ leaves, joins }) {
  const ROW_HEIGHT = 52; // as .leaf
  const rows = make("div");
  const tallest = joins.at(-1)?.[2] || 1;
  let lines = "";

  function place(node) {
    if (node < leaves.length) {
      const index = leaves[node];
      const kind = () => (isKnown(index) ? "known" : "new");
      rows.append(make("div", { className: "leaf" }, ...classes[index].typical.slice(0, 4).map(photoButton),
        make("a", { href: `#class-${cardOf[index]}` }, swatch(colourOf(cardOf[index])), liveText("span", {}, () => titleOf(index))),
        liveText("span", { className: "muted" }, () => `${kind()} · ${countOfItems(classes[index].photos)}`)));
      return [100, (rows.children.length - 0.5) * ROW_HEIGHT];
    }
    const [left, right, height] = joins[node - leaves.length];
    const [[x1, y1], [x2, y2]] = [place(left), place(right)];
    const x = 100 - 98 * height / tallest;
    lines += `M${x1} ${y1}H${x}V${y2}H${x2}`;
    return [x, (y1 + y2) / 2];
  }

  place(leaves.length + joins.length - 1);
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", `0 0 100 ${leaves.length * ROW_HEIGHT}`);
  svg.setAttribute("height", leaves.length * ROW_HEIGHT);
  svg.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("d", lines);
  svg.append(path);
  byId("tree-plot").append(svg, rows);
}

drawTree(data.tree);
