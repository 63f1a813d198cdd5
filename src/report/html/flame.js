// The flame graph.

function drawFlame({ frames }, analysis) {
  const root = { name: "all calls", total: 0, children: [] };
  const nodes = frames.map((frame) => ({ ...frame, children: [] }));
  for (const node of nodes) {
    node.parent = nodes[node.caller] ?? root;
    node.parent.children.push(node);
    if (node.parent === root) root.total += node.total;
  }
  const graph = html("div.flame.pane");
  const chosen = html("p.chosen");
  const facts = ({ calls, heat }) => [calls && count(calls, "call"), heat?.note].filter(Boolean);
  function zoom(top) {
    const boxes = [];
    let deepest = 0;
    function place(node, left, depth) {
      const width = (100 * node.total) / top.total;
      if (width < 0.15) return;
      const colour = node.heat ? `background: color-mix(in srgb, var(--bad) ${Math.round(6 + 40 * node.heat.share)}%, var(--card))` : "";
      deepest = Math.max(deepest, depth);
      boxes.push(html("button", node.name, {
        style: `left: ${left}%; width: ${width}%; top: ${20 * depth}px; ${colour}`,
        title: visible([node.name, ...(node.place ? [`${node.place.file}:${node.place.line}`] : []), ...facts(node)].join("\n")),
        onclick: () => zoom(node === top ? node.parent ?? node : node).focus(),
      }));
      for (const child of node.children) {
        place(child, left, depth + 1);
        left += (100 * child.total) / top.total;
      }
    }
    place(top, 0, 0);
    graph.replaceChildren(html("div", { style: `height: ${20 * deepest + 20}px` }, boxes));
    chosen.replaceChildren(html("span", top !== root && [html("code", linked(top.name, top.place, analysis)), facts(top).map((fact) => `; ${fact}`)]));
    return boxes[0];
  }
  zoom(root);
  return [graph, chosen];
}
