// Plays a game and its agent from a WebAssembly module that `arena export` wrote.
//
//   const game = await load(bytes);
//   game.reset(7);
//   while (!game.over) game.step(game.acting.map((seat) => game.choose(seat).action));

const MATHS = {
  exp2: (x) => 2 ** x,
  fmax: (a, b) => (a > b || Number.isNaN(b) ? a : b),
  fmin: (a, b) => (a < b || Number.isNaN(b) ? a : b),
  fmod: (a, b) => a % b,
  ldexp: (x, power) => x * 2 ** power,
  round: (x) => Math.sign(x) * Math.round(Math.abs(x)),
};
const FAULTS = {
  "-1": "A rule of the game raised an exception.",
  1: "That action is not legal.",
  2: "A seat must act, but has no legal action.",
  3: "No seat acts, yet the game is not over.",
};

class RulesError extends Error {}

/** Returns a Game, given the module's bytes or a `fetch` of them. */
export async function load(source) {
  source = await source;
  const module = await WebAssembly.compile(source.arrayBuffer ? await source.arrayBuffer() : source);
  const maths = (name) => MATHS[name] ?? Math[name] ?? maths(name.slice(0, -1)); // expf is exp
  const env = Object.fromEntries(WebAssembly.Module.imports(module).map(({ name }) => [name, maths(name)]));
  const [section] = WebAssembly.Module.customSections(module, "arena");
  const { exports } = await WebAssembly.instantiate(module, { env });
  return new Game(exports, JSON.parse(new TextDecoder().decode(section)));
}

/** Reads what a layout describes. `convert(value, type)` is given every number and array. */
function read(bytes, layout, convert, at = layout.offset, shape = layout.shape) {
  const { type, fields } = layout;
  const size = layout.size ?? (type === "bool" ? 1 : type.match(/\d+/)[0] / 8);
  if (shape.length) {
    const [count, ...rest] = shape;
    const stride = rest.reduce((a, b) => a * b, size);
    const rows = Array.from({ length: count }, (_, row) => read(bytes, layout, convert, at + row * stride, rest));
    return convert(rows, "array");
  }
  if (fields) {
    const entries = Object.entries(fields).map(([name, own]) => [name, read(bytes, own, convert, at + own.offset)]);
    const record = Object.fromEntries(entries);
    return type === "list" ? record.items.slice(0, Number(record.length)) : record;
  }
  if (type === "bool") return bytes.getUint8(at) !== 0;
  const big = /int64/.test(type) ? "Big" : "";
  return convert(bytes[`get${big}${type[0].toUpperCase()}${type.slice(1)}`](at, true), type);
}

const plain = (value) => (typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value);
const setFlags = (flags) => flags.flatMap((flag, index) => (flag ? [index] : []));

class Game {
  #exports;
  #bytes;

  constructor(exports, about) {
    this.#exports = exports;
    this.#bytes = new DataView(exports.memory.buffer);
    /** The module's own description: `game`, `teams`, `actions`, `action_names`, `levels`, `memory`. */
    this.about = about;
    this.reset(0);
  }

  /** Starts the game that Arena gives this seed and number. */
  reset(seed = Date.now(), number = 0) {
    this.#check(this.#exports.reset(BigInt(seed), BigInt(number)));
  }

  /** Plays one action for each of `acting`, in that order. An action may be given by its name. */
  step(actions) {
    const { acting } = this;
    const { offset, shape, type } = this.about.memory.actions;
    if (!Array.isArray(actions)) actions = [actions];
    if (!acting.length) throw new Error("The game is over.");
    if (actions.length !== acting.length) throw new Error(`Give an action for each of the seats ${acting}.`);
    acting.forEach((seat, index) => {
      const given = actions[index];
      const parts = [typeof given === "string" ? this.names(seat).indexOf(given) : given].flat();
      const fits = type === "float64" ? Number.isFinite : Number.isInteger;
      if (parts.length !== (shape[1] ?? 1) || !parts.every(fits)) throw new Error(FAULTS[1]);
      parts.forEach((number, part) => {
        const at = offset + 8 * (seat * parts.length + part);
        if (type === "float64") this.#bytes.setFloat64(at, Math.max(-1, Math.min(1, number)), true);
        else this.#bytes.setBigInt64(at, BigInt(number), true);
      });
    });
    this.#check(this.#exports.step());
  }

  /** Returns the agent's `action`, `probabilities` and `value` for an acting seat. Nothing is played. */
  choose(seat = this.acting[0], level = this.about.levels.at(-1)) {
    const { levels, actions } = this.about;
    if (!this.acting.includes(seat)) throw new Error(`Seat ${seat} does not act now.`);
    if (!levels.includes(level)) throw new Error(`There is no level '${level}'. Choose from: ${levels.join(", ")}.`);
    this.#check(this.#exports.choose(BigInt(seat), BigInt(levels.indexOf(level))));
    const [action, probabilities, value] = ["action", "probabilities", "value"].map((name) => this.read(name));
    return { action: actions === "Discrete" ? action[0] : action, probabilities, value };
  }

  /** Returns what a seat sees: nested arrays, or an object of them by name. */
  observe(seat, convert = plain) {
    if (this.#exports.observe(BigInt(seat))) throw new Error(`There is no seat ${seat}.`);
    return this.read("observation", convert);
  }

  /** Returns an acting seat's legal actions. */
  legal(seat = this.acting[0]) {
    const { offset, shape } = this.about.memory.masks;
    const mask = new Uint8Array(this.#bytes.buffer, offset + seat * shape[1], shape[1]);
    return this.acting.includes(seat) ? setFlags([...mask]) : [];
  }

  /** Returns the names of a seat's actions. */
  names(seat = 0) {
    return this.about.action_names[seat % this.about.action_names.length];
  }

  /** Returns a copy of one of `about.memory`. An integer past 2 ** 53 is a BigInt. */
  read(name, convert = plain) {
    return read(this.#bytes, this.about.memory[name], convert);
  }

  get acting() { return setFlags(this.read("acting")); }
  get over() { return this.read("over") !== 0; }
  get rewards() { return this.read("rewards"); }
  get scores() { return this.read("scores"); }
  get state() { return this.read("state"); }

  #check(status) {
    if (status) throw new RulesError(FAULTS[status]);
  }
}
