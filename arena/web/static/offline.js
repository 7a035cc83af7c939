// The table of an exported page. It does as `tables.py` does, with the module and the translated view.

async function playOffline(about, base64, { own, plain, Scene, Box, picture_of }) {
  const game = await load(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0)));
  const { teams } = game.about;
  let view = own, note = "", people = [], names = [], levels = [], last = [];

  const toPython = (value, type) => (type === "array" ? py.asTable(value) : type.includes("int") ? BigInt(value) : value);
  const toNumbers = (value) => py.deep(value, (x) => (typeof x === "bigint" ? Number(x) : x), (rows) => rows);
  const asData = (x) => (Array.isArray(x) ? [...x].map(asData) : typeof x === "object" ? new py.Dict(Object.entries(x).map(([key, each]) => [key, asData(each)])) : x);
  const ints = (numbers) => py.tuple(numbers.map(BigInt));
  const callView = (name, ...given) => py.call(py.attribute(view, name), given);

  /** Returns the seat that the person must act for, if any. */
  function asked() {
    const acting = game.acting.filter((seat) => people.includes(seat));
    return people.length > 1 ? acting.find((seat) => py.truth(callView("steers", game.observe(seat, toPython)))) : acting[0];
  }

  function choicesOf(part) {
    const legal = asked() === undefined ? [] : game.legal(asked());
    return about.bounds ? legal.filter((flag) => about.bounds[part] <= flag && flag < about.bounds[part + 1]) : legal;
  }

  function nameOf(seat, action) {
    if (!about.bounds) return action.map((number) => number.toFixed(2)).join(" ");
    return [action].flat().map((option, part) => game.names(seat)[about.bounds[part] + option]).join(" ");
  }

  function sceneOf({ part = 0, pointed = null, picked = [], mouse = null }) {
    const viewer = game.acting.find((seat) => people.includes(seat)) ?? people[0] ?? null;
    let state = game.read("state", toPython);
    if (view === plain) {
      const seen = plain.from_state ? state : game.observe(viewer ?? 0, toPython);
      state = asData(Array.isArray(seen) ? { observation: seen } : seen);
    }
    return {
      ...Scene,
      state,
      viewer: viewer === null ? null : BigInt(viewer),
      acting: ints(game.acting),
      last: new py.Dict(last.map(([seat, action]) => [BigInt(seat), about.bounds ? py.deep(action, BigInt, (rows) => rows) : action])),
      choices: ints(choicesOf(part)),
      pointed: pointed === null ? null : BigInt(pointed),
      picked: py.tuple(picked.map((box) => py.call(Box, box))),
      cut: game.over && game.read("truncated").some(Boolean),
      mouse: mouse && py.tuple(mouse),
    };
  }

  function frameOf(request) {
    const scene = sceneOf(request);
    const members = about.teams.map((_, team) => game.scores.filter((_, seat) => teams[seat] === team));
    const scores = members.map((each) => each.reduce((a, b) => a + b) / each.length);
    const isOpen = (seat) => !about.hidden || game.over || !people.length || people.includes(seat);
    let ending = scene.cut ? "cut at the step limit" : "";
    try { ending ||= game.over ? callView("ending", scene) : ""; } catch { /* the result is enough */ }
    return {
      picture: toNumbers(py.call(picture_of, [view, scene])),
      names,
      acting: game.acting.map((seat) => teams[seat]),
      choices: choicesOf(request.part ?? 0).map((flag) => [flag, game.names(asked())[flag]]),
      last: last.filter(([seat]) => isOpen(seat)).map(([seat, action]) => [teams[seat], nameOf(seat, action)]),
      scores: game.over ? scores : null,
      ending,
      note,
    };
  }

  function actionOf({ parts, keys, mouse }) {
    const held = new py.Set(keys);
    if (!about.bounds) return toNumbers(callView("stick", held, sceneOf({ mouse })));
    const flags = parts ?? about.bounds.slice(1).map((_, part) => {
      const wanted = Number(callView("held", held, sceneOf({ part, mouse })));
      return choicesOf(part).includes(wanted) ? wanted : choicesOf(part)[0];
    });
    const options = flags.map((flag, part) => flag - about.bounds[part]);
    return game.about.actions === "Discrete" ? options[0] : options;
  }

  const answers = {
    new({ team, opponent, rival }) {
      people = team === null ? [] : view === own ? about.seats[team] : about.seats[team].slice(0, 1);
      levels = about.teams.map((_, side) => about.opponents[team === null && side % 2 ? rival : opponent]);
      names = levels.map((level, side) => (side === team ? "You" : level === "agent" ? "Agent" : `The ${level} agent`));
      last = [];
      game.reset(crypto.getRandomValues(new Uint32Array(1))[0]);
      return frameOf({});
    },
    look: frameOf,
    step(request) {
      const person = asked();
      const actions = game.acting.map((seat) => [seat, seat === person ? actionOf(request) : game.choose(seat, levels[teams[seat]]).action]);
      if (actions.length) game.step((last = actions).map(([, action]) => action));
      return frameOf({});
    },
    hint({ part }) {
      const { action } = game.choose(asked());
      const pointed = about.bounds ? about.bounds[part] + [action].flat()[part] : null;
      return { ...frameOf({ part, pointed }), pointed, hint: nameOf(asked(), action) };
    },
  };

  startBoard(about, async (request) => {
    try {
      return answers[request.type](request);
    } catch (error) {
      if (view === plain || error instanceof RulesError) throw error;
      [view, people, note] = [plain, people.slice(0, 1), `This is a plain board. The game's own view cannot run here: ${error.message}.`];
      return frameOf({});
    }
  });
}
