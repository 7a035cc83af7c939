// The page on which a person plays or watches. It sends requests to a table, and shows the frames
// that come back. `tables.py` describes both.

const SEATS = ["#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2"];
const KEY_NAMES = { ArrowLeft: "left", ArrowRight: "right", ArrowUp: "up", ArrowDown: "down", " ": "space" };
const MOST_PENDING = 4; // steps of a real-time game, so that a slow network does not slow the game
const PAUSE = 500; // milliseconds between two moves that no person made

const find = (selector) => document.querySelector(selector);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const toldApart = (names) => names.map((name, side) => (names.indexOf(name) < names.lastIndexOf(name) ? `${name} (${side + 1})` : name));
const winnersOf = ({ names, scores }) => names.filter((_, team) => scores[team] === Math.max(...scores));
const holds = ([x, y, width, height], [px, py]) => px >= x && px < x + width && py >= y && py < y + height;

/** Returns a canvas's cleared context, with one unit for each of the screen's own pixels. */
function cleared(canvas) {
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  return Object.assign(canvas.getContext("2d"), { lineCap: "round", textBaseline: "middle" });
}

/** Repeats a view's calls, as large as fits. Returns what turns a pointer's place into the view's units. */
function paint(canvas, size, calls, images = []) {
  canvas.style.aspectRatio = `${size[0]} / ${size[1]}`;
  const pen = cleared(canvas);
  const scale = Math.min(canvas.width / size[0], canvas.height / size[1]);
  const corner = [(canvas.width - scale * size[0]) / 2, (canvas.height - scale * size[1]) / 2];
  const at = (point) => point.map((number, axis) => corner[axis] + scale * number);
  const area = ([x, y, width, height]) => { // on whole pixels, so that neighbours leave no seam
    const [left, top, right, bottom] = [...at([x, y]), ...at([x + width, y + height])].map(Math.round);
    return [left, top, Math.max(0, right - left), Math.max(0, bottom - top)];
  };
  const stroke = (width) => Object.assign(pen, { lineWidth: Math.max(1, width * scale) }).stroke();
  const shapes = {
    box(box, radius) { pen.roundRect(...area(box), Math.max(0, radius * scale)); pen.fill(); },
    circle(centre, radius, width) {
      pen.arc(...at(centre), Math.max(0, radius - width / 2) * scale, 0, 2 * Math.PI);
      if (width) stroke(width); else pen.fill();
    },
    line(start, end, width) { pen.moveTo(...at(start)); pen.lineTo(...at(end)); stroke(width); },
    polygon(corners) { corners.forEach((point) => pen.lineTo(...at(point))); pen.fill(); },
    text(text, point, height, align, width) {
      pen.font = `${height * scale}px "DejaVu Sans", Verdana, sans-serif`;
      pen.textAlign = align === "centre" ? "center" : align;
      const unpictured = text.replace(/[\u2600-\u27bf]/g, "$&\ufe0e"); // or a phone draws emoji
      pen.fillText(unpictured, ...at(point), width === null ? undefined : width * scale);
    },
    picture(png, box) { pen.drawImage(images[png], ...area(box)); },
  };
  for (const [name, colour, ...given] of calls) {
    pen.fillStyle = pen.strokeStyle = `rgb(${colour})`;
    pen.beginPath();
    shapes[name](...given);
  }
  return (event) => [event.offsetX, event.offsetY].map((pixel, axis) => (pixel * devicePixelRatio - corner[axis]) / scale);
}

async function imagesOf(calls) {
  const pngs = calls.filter(([name]) => name === "picture").map((call) => call[2]);
  const images = pngs.map((png) => make("img", { src: `data:image/png;base64,${png}` }));
  await Promise.all(images.map((image) => image.decode()));
  return Object.fromEntries(pngs.map((png, index) => [png, images[index]]));
}

/** Shows a run's table, and each learner's rating over the rounds. */
function showRun({ heading, rows, unit, curves }) {
  const [title, table, canvas, legend] = find("#run").children;
  find("#run").hidden = false;
  title.textContent = heading;
  table.replaceChildren(...rows.map((row) => make("tr", {}, ...row.map((cell) => make("td", {}, cell)))));
  const lines = Object.values(curves);
  const [rounds, ratings] = [0, 1].map((axis) => lines.flat().map((point) => point[axis]));
  const [last, low, high] = [Math.max(1, ...rounds), Math.min(0, ...ratings), Math.max(1, ...ratings)];
  const at = ([round, rating]) => [44 + (220 * round) / last, 145 - (135 * (rating - low)) / (high - low)];
  const colours = SEATS.map((hex) => hex.match(/\w\w/g).map((pair) => parseInt(pair, 16)));
  const label = (text, point, align) => ["text", [146, 156, 174], text, point, 11, align, null];
  paint(canvas, [272, 170], [
    ...[low, (low + high) / 2, high].flatMap((rating) => [
      ["line", [44, 52, 68], at([0, rating]), at([last, rating]), 1],
      label(`${Number(rating.toPrecision(3))}`, [38, at([0, rating])[1]], "right"),
    ]),
    label(`${unit} by round, 0 to ${last}`, [154, 162], "centre"),
    ...lines.flatMap((points, n) => points.map((point, i) => ["line", colours[n % colours.length], at(points[i - 1] ?? point), at(point), 2])),
  ]);
  legend.replaceChildren(...Object.keys(curves).map((name, n) => make("span", { style: `color: ${SEATS[n % SEATS.length]}` }, `${name}  `)));
}

/** Plays on a table: a function from a request to the promise of its frame. */
function startBoard(about, table) {
  const [board, team, opponent, rival] = ["#board", "#team", "#opponent", "#rival"].map(find);
  const teams = about.teams.length;
  const choosing = { pointed: null, picked: [], parts: [] }; // a move that is not yet whole
  const [held, tapped, points] = [new Set(), new Set(), new Map()];
  let frame, images, toUnits, timer, mouse = null, pending = 0, games = 0, counted = 0, steps = 0, failed = false;

  const watching = () => team.value === "";
  const isLive = () => about.real_time && !watching();
  const canChoose = () => frame?.choices.length > 0 && !isLive();

  async function ask(request) {
    const game = games;
    pending += request.type !== "look";
    try {
      const answer = await table(request);
      const decoded = await imagesOf(answer.picture[1]);
      if (game === games) [frame, images] = [{ ...answer, names: toldApart(answer.names) }, decoded];
      return game === games;
    } catch (error) {
      [failed, find("#status").textContent] = [true, error.message];
      return false;
    } finally {
      pending -= request.type !== "look";
    }
  }

  async function newGame() {
    clearTimeout(timer);
    [games, steps, failed] = [games + 1, 0, false];
    Object.assign(choosing, { pointed: null, picked: [], parts: [] });
    tapped.clear();
    rival.parentNode.hidden = !watching() || teams < 2;
    board.classList.toggle("live", isLive());
    find("#pad").hidden = !isLive();
    const sides = { team: watching() ? null : Number(team.value), opponent: opponent.selectedIndex, rival: rival.selectedIndex };
    if (await ask({ type: "new", ...sides })) goOn(0);
  }

  async function step(parts = null) {
    const input = { parts, keys: [...new Set([...held, ...tapped])].slice(0, 16), mouse };
    const [began, byPerson] = [performance.now(), frame.choices.length > 0];
    Object.assign(choosing, { pointed: null, picked: [], parts: [] });
    tapped.clear();
    steps += 1;
    if (await ask({ type: "step", ...input })) {
      const pause = byPerson ? 0 : about.pace ? 1000 / about.pace : PAUSE;
      goOn(pause - (performance.now() - began));
    }
  }

  /** Shows the frame, and after a pause plays any step that needs no person. */
  function goOn(pause) {
    if (frame.scores && counted !== games) {
      counted = games;
      const winners = winnersOf(frame);
      for (const name of winners) points.set(name, (points.get(name) ?? 0) + (winners.length > 1 ? 0.5 : 1));
      if (watching()) timer = setTimeout(newGame, 4 * PAUSE);
    } else if (!frame.scores && !frame.choices.length && !isLive()) {
      const game = games;
      requestAnimationFrame(() => { if (game === games) timer = setTimeout(step, pause); }); // once it is painted
    }
    show();
  }

  function tick(due = performance.now()) {
    const started = steps || held.size || tapped.size;
    if (frame && isLive() && started && !frame.scores && !failed && pending < MOST_PENDING && !document.hidden) step();
    const next = Math.max(due + 1000 / about.pace, performance.now() - 100);
    setTimeout(tick, next - performance.now(), next);
  }

  function statusOf() {
    const { scores, names, acting, choices, ending } = frame;
    if (!scores && isLive()) return steps ? "" : "Touch, click or press a key to start";
    if (!scores) return choices.length ? "Your move" : about.real_time ? "" : `${[...new Set(acting.map((each) => names[each]))].join(", ")} to move`;
    const winners = winnersOf(frame);
    const result = teams === 1 ? `Score ${Number(scores[0].toPrecision(4))}` : winners.length > 1 ? "Draw" : winners[0] === "You" ? "You win" : `${winners[0]} wins`;
    return ending ? `${result}: ${ending}` : result;
  }

  function show() {
    const [size, calls, targets] = frame.picture;
    toUnits = paint(board, size, calls, images);
    if (!failed) find("#status").textContent = statusOf();
    const moves = about.real_time ? [] : frame.last.map(([side, name]) => `${frame.names[side]} played ${name}`);
    find("#last").textContent = frame.hint ? `Hint: ${frame.hint}` : moves.join(", ");
    find("#sides").replaceChildren(...frame.names.slice(0, 8).map((name, index) => make(
      "div", {}, make("i", { style: `background: ${SEATS[index % SEATS.length]}` }), make("span", {}, name), teams > 1 ? `${points.get(name) ?? 0}` : "",
    )));
    Object.assign(find("#again"), { textContent: frame.scores ? "Rematch" : "New game", className: frame.scores ? "lead" : "" });
    find("#hint").disabled = !canChoose();
    const choices = canChoose() && about.bounds ? frame.choices : [];
    const onBoard = new Set(targets.map(([action]) => action));
    showButtons(find("#moves"), choices.filter(([action]) => !onBoard.has(action)));
    showButtons(find("#named div"), choices.filter(([action]) => onBoard.has(action)));
    find("#named").hidden &&= !onBoard.size;
    find("#help").textContent = [helpText(), frame.note].filter(Boolean).join("\n");
  }

  function showButtons(parent, choices) {
    if (!same(parent.choices, choices)) {
      parent.choices = choices;
      parent.replaceChildren(...choices.map(([action, name]) => make("button", { onclick: () => choose(action) }, name)));
    }
    choices.forEach(([action], index) => parent.children[index].classList.toggle("pointed", action === choosing.pointed));
  }

  function helpText() {
    if (watching()) return "";
    if (isLive() || !about.bounds) return about.controls || (isLive() ? "Arrow keys or the mouse" : "Click to aim and play");
    return "Click or touch, press a move's key, or use \u2190 \u2192 and Enter.";
  }

  async function look(changes) {
    const before = JSON.stringify(choosing);
    const { pointed, picked, parts } = Object.assign(choosing, changes);
    if (JSON.stringify(choosing) !== before && (await ask({ type: "look", pointed, picked, part: parts.length }))) show();
  }

  function choose(action) {
    if (pending || !canChoose() || !frame.choices.some(([each]) => each === action)) return;
    const parts = [...choosing.parts, action];
    if (parts.length === about.bounds.length - 1) step(parts);
    else look({ pointed: null, picked: [], parts });
  }

  /** Returns the boxes that would be picked after a click, and any action that they complete. */
  function clickAt(point) {
    const targets = frame.picture[2];
    for (const before of [choosing.picked, []]) {
      const goesOn = ([, path]) => path.length > before.length && same(path.slice(0, before.length), before) && holds(path[before.length], point);
      const picked = targets.find(goesOn)?.[1].slice(0, before.length + 1);
      if (picked) return [picked, targets.find(([, path]) => same(path, picked))?.[0] ?? null];
    }
    return [[], null];
  }

  board.onpointermove = (event) => {
    mouse = toUnits?.(event) ?? null;
    if (canChoose() && !pending && event.pointerType === "mouse") look({ pointed: clickAt(mouse)[1] });
  };
  board.onpointerdown = (event) => {
    mouse = toUnits?.(event) ?? null;
    if (isLive()) tapped.add("click");
  };
  board.onclick = (event) => {
    if (!canChoose() || pending) return;
    const [picked, action] = clickAt((mouse = toUnits(event)));
    if (!about.bounds) step([]);
    else if (action === null) look({ picked });
    else choose(action);
  };

  const nameOf = (event) => KEY_NAMES[event.key] ?? event.key.toLowerCase().slice(0, 12);
  const press = (key) => { held.add(key); tapped.add(key); mouse = null; };
  onkeydown = (event) => {
    const key = nameOf(event);
    if (event.ctrlKey || event.metaKey || event.altKey || key === "tab" || event.target.tagName === "SELECT") return;
    if (["enter", "space"].includes(key) && event.target !== document.body) return; // a button's own keys
    if (KEY_NAMES[event.key]) event.preventDefault();
    if (isLive() || !about.bounds) return press(key);
    if (!canChoose()) return;
    const actions = frame.choices.map(([action]) => action);
    const way = { left: -1, up: -1, right: 1, down: 1 }[key];
    const named = about.keys[key] ?? frame.choices.find(([, name]) => name.toLowerCase() === key)?.[0];
    if (named !== undefined) choose(named);
    else if (way) look({ pointed: actions.at((Math.max(actions.indexOf(choosing.pointed), way > 0 ? -1 : 0) + way) % actions.length) });
    else if (key === "enter" || key === "space") choose(choosing.pointed);
  };
  onkeyup = (event) => held.delete(nameOf(event));
  onblur = () => held.clear();
  onresize = () => frame && show();

  find("#pad").append(...about.pad.map(([key, label]) => {
    const release = () => held.delete(key);
    return make("button", { onpointerdown: () => press(key), onpointerup: release, onpointerleave: release, onpointercancel: release }, label);
  }));
  find("#hint").onclick = async ({ target }) => {
    target.blur();
    if (pending || !(await ask({ type: "hint", part: choosing.parts.length }))) return;
    Object.assign(choosing, { pointed: frame.pointed, picked: [] });
    show();
  };
  find("#again").onclick = ({ target }) => {
    target.blur();
    if (frame?.scores && !watching()) team.value = (Number(team.value) + 1) % teams; // a rematch changes sides
    newGame();
  };
  team.append(...about.teams.map((name, index) => make("option", { value: index }, name)), make("option", { value: "" }, "watch"));
  for (const select of [opponent, rival]) select.append(...about.opponents.map((name) => make("option", {}, name)));
  [opponent.selectedIndex, rival.selectedIndex] = about.usual;
  for (const select of [team, opponent, rival]) select.onchange = () => { select.blur(); newGame(); };
  newGame();
  if (about.real_time) tick();
}
