// Python's meaning, for the code that translation.py writes.
//
// An int is a BigInt, since boards are often 64 bits. A float is a Number. Lists, tuples and NumPy's
// arrays are all Arrays, marked `isTuple` or `isTable`. A slice of a table is a copy.

const py = (() => {
  const isInt = (x) => typeof x === "bigint" || typeof x === "boolean";
  const isNumber = (x) => isInt(x) || typeof x === "number";
  const isTable = (x) => x?.isTable === true;
  const tuple = (items) => Object.assign(items, { isTuple: true });
  const asTable = (items) => Object.assign(items, { isTable: true });
  const deep = (x, change, wrap = asTable) => (Array.isArray(x) ? wrap([...x].map((each) => deep(each, change, wrap))) : change(x));
  const table = (rows) => deep(rows, (x) => (typeof x === "string" ? BigInt(x) : x));
  const flat = (x) => [x].flat(Infinity);
  const fail = (message) => { throw new Error(message); };
  const lacks = (what) => Object.assign(() => fail(`it needs ${what}`), { lacking: true });

  const keyOf = (x) => (Array.isArray(x) ? `(${x.map(keyOf)})` : typeof x === "string" ? JSON.stringify(x) : `${isInt(x) ? BigInt(x) : x}`);

  class Dict {
    #pairs = new Map();
    constructor(pairs = []) { this.update(pairs); }
    has(key) { return this.#pairs.has(keyOf(key)); }
    get(key, otherwise = null) { return this.has(key) ? this.#pairs.get(keyOf(key))[1] : otherwise; }
    put(key, value) { this.#pairs.set(keyOf(key), tuple([key, value])); }
    setdefault(key, value = null) { this.put(key, this.get(key, value)); return this.get(key); }
    pop(key, otherwise) { const value = this.get(key, otherwise); this.#pairs.delete(keyOf(key)); return value; }
    update(pairs) { for (const [key, value] of pairs.items?.() ?? pairs) this.put(key, value); }
    items() { return [...this.#pairs.values()]; }
    keys() { return this.items().map(([key]) => key); }
    values() { return this.items().map(([, value]) => value); }
  }

  class PySet extends Dict {
    constructor(items = []) { super(); this.update(items); }
    add(item) { this.put(item, item); }
    discard(item) { this.pop(item); }
    update(items) { for (const item of list(items)) this.add(item); }
  }

  class Slice {
    constructor(...ends) { this.ends = ends.map((end) => (end === null ? null : Number(end))); }
    indices(length) {
      const step = this.ends[2] ?? 1;
      const [least, most] = step > 0 ? [0, length] : [-1, length - 1];
      const place = (end, usual) => (end === null ? usual : Math.max(least, Math.min(most, end < 0 ? end + length : end)));
      return range(place(this.ends[0], step > 0 ? least : most), place(this.ends[1], step > 0 ? most : least), step);
    }
  }

  const list = (x) => (x instanceof Dict ? x.keys() : [...x]);
  const truth = (x) => (Array.isArray(x) ? x.length > 0 : x instanceof Dict ? x.keys().length > 0 : Boolean(x));
  const int = (x = 0) => BigInt(typeof x === "number" ? Math.trunc(x) : x);
  const float = (x = 0) => (typeof x === "string" ? Number(x.replace("inf", "Infinity")) : Number(x));

  function range(...given) {
    const [start, stop, step = 1] = (given.length > 1 ? given : [0, ...given]).map(Number);
    return Array.from({ length: Math.ceil((stop - start) / step) }, (_, index) => BigInt(start + index * step));
  }

  function unpack(value, count, star) {
    const items = list(value);
    if (star >= 0) items.splice(star, 0, items.splice(star, items.length - count + 1));
    return items.length === count ? items : fail(`${items.length} values for ${count} names`);
  }

  // Operators

  function order(a, b) {
    if (!Array.isArray(a)) return a < b ? -1 : a > b ? 1 : 0;
    return a.slice(0, b.length).map((each, index) => order(each, b[index])).find(Boolean) ?? a.length - b.length;
  }

  function equal(a, b) {
    if (isNumber(a) && isNumber(b)) return a == b;
    if (a instanceof Dict && b instanceof Dict) return a.keys().length === b.keys().length && a.items().every(([key, value]) => b.has(key) && equal(value, b.get(key)));
    if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((each, index) => equal(each, b[index]));
    return a === b;
  }

  const contains = (items, x) => (typeof items === "string" ? items.includes(x) : items instanceof Dict ? items.has(x) : items.some((each) => equal(each, x)));
  const modulo = (a, b) => (a % b && (a % b < 0) !== (b < 0) ? (a % b) + b : a % b);
  const ARITHMETIC = {
    Add: (a, b) => a + b,
    Sub: (a, b) => a - b,
    Mult: (a, b) => a * b,
    Div: (a, b) => Number(a) / Number(b),
    FloorDiv: (a, b) => (isInt(a) ? (a - modulo(a, b)) / b : Math.floor(a / b)),
    Mod: modulo,
    Pow: (a, b) => (b < 0 ? Number(a) ** Number(b) : a ** b),
    LShift: (a, b) => a << b,
    RShift: (a, b) => a >> b,
    BitAnd: (a, b) => a & b,
    BitOr: (a, b) => a | b,
    BitXor: (a, b) => a ^ b,
  };
  const COMPARISONS = {
    Eq: equal,
    NotEq: (a, b) => !equal(a, b),
    Lt: (a, b) => order(a, b) < 0,
    LtE: (a, b) => order(a, b) <= 0,
    Gt: (a, b) => order(a, b) > 0,
    GtE: (a, b) => order(a, b) >= 0,
  };
  const RELATIONS = { Is: (a, b) => a === b, IsNot: (a, b) => a !== b, In: (a, b) => contains(b, a), NotIn: (a, b) => !contains(b, a) };
  const SET_KEEPS = { BitAnd: (a, b) => a && b, BitOr: () => true, BitXor: (a, b) => a !== b, Sub: (a, b) => a && !b };

  const shapeOf = (x) => (Array.isArray(x) ? [x.length, ...shapeOf(x[0])] : []);

  /** Applies a function to two tables, or a table and a number, as NumPy broadcasts them. */
  function broadcast(apply, a, b) {
    const [first, second] = [shapeOf(a), shapeOf(b)];
    const depth = Math.max(first.length, second.length);
    if (!depth) return apply(a, b);
    const row = (x, shape, index) => (shape.length < depth ? x : x[index % x.length]);
    const length = Math.max(...[first, second].map((shape) => (shape.length < depth ? 0 : shape[0])));
    return asTable(Array.from({ length }, (_, index) => broadcast(apply, row(a, first, index), row(b, second, index))));
  }

  function binary(name, a, b) {
    if (isInt(a) && isInt(b)) {
      const result = ARITHMETIC[name](BigInt(a), BigInt(b));
      return typeof a === "boolean" && typeof b === "boolean" && name.startsWith("Bit") ? Boolean(result) : result;
    }
    if (isNumber(a) && isNumber(b)) return ARITHMETIC[name](Number(a), Number(b));
    if (isTable(a) || isTable(b)) return broadcast((x, y) => binary(name, x, y), a, b);
    if (a instanceof PySet || b instanceof PySet) return new PySet([...list(a), ...list(b)].filter((x) => SET_KEEPS[name](contains(a, x), contains(b, x))));
    if (a instanceof Dict && name === "BitOr") return new Dict([...a.items(), ...b.items()]);
    if (name === "Mult" && isInt(a)) return binary(name, b, a);
    if (name === "Mult") return typeof a === "string" ? a.repeat(Math.max(0, Number(b))) : range(b).flatMap(() => a);
    if (name === "Add") return typeof a === "string" ? a + b : [...a, ...b];
    return fail(`it needs the operator ${name} on ${typeof a}s`);
  }

  function update(name, a, b) {
    if (name !== "Add" || !Array.isArray(a) || isTable(a) || a.isTuple) return binary(name, a, b);
    a.push(...list(b));
    return a;
  }

  function unary(name, x) {
    if (isTable(x)) return deep(x, (each) => (name === "Invert" && typeof each === "boolean" ? !each : unary(name, each)));
    const number = isInt(x) ? BigInt(x) : x;
    return name === "USub" ? -number : name === "Invert" ? ~number : number;
  }

  function compare(left, links) {
    let result;
    for (const [name, next] of links) {
      const right = next();
      const byItem = COMPARISONS[name] && (isTable(left) || isTable(right));
      result = byItem ? broadcast(COMPARISONS[name], left, right) : (COMPARISONS[name] ?? RELATIONS[name])(left, right);
      if (!result) break;
      left = right;
    }
    return result;
  }

  function firstThatIs(wanted, operands) {
    let value;
    operands.some((operand) => truth((value = operand())) === wanted);
    return value;
  }

  function place(items, index) {
    const at = Number(index) + (index < 0 ? items.length : 0);
    return at in Object(items) ? at : fail(`index ${index} is out of range`);
  }

  function item(owner, key) {
    if (owner instanceof Dict) return owner.has(key) ? owner.get(key) : fail(`there is no key ${str(key)}`);
    if (typeof owner === "string") return flat(item([...owner], key)).join("");
    if (!Array.isArray(owner)) return attribute(owner, key);
    if (isNumber(key)) return owner[place(owner, key)];
    const [first, ...rest] = key.isTuple ? key : [key];
    const within = (row) => (rest.length ? item(row, tuple(rest)) : row);
    if (isNumber(first)) return within(item(owner, first));
    const isMask = typeof flat(first)[0] === "boolean";
    if (isMask) return asTable(flat(owner).filter((_, index) => flat(first)[index]));
    const rows = (first instanceof Slice ? first.indices(owner.length) : first).map((index) => within(item(owner, index)));
    return isTable(owner) ? asTable(rows) : rows;
  }

  function put(owner, key, value) {
    if (owner instanceof Dict) owner.put(key, value);
    else if (typeof key === "string") owner[key] = value;
    else if (key.isTuple && key.slice(0, -1).every(isNumber)) put(key.slice(0, -1).reduce(item, owner), key.at(-1), value);
    else if (key instanceof Slice) key.indices(owner.length).forEach((index, n) => put(owner, index, Array.isArray(value) ? value[n] : value));
    else if (!isNumber(key)) fail("it needs that kind of index");
    else if (!isTable(owner)) owner[place(owner, key)] = value;
    else if (isTable(item(owner, key))) put(item(owner, key), new Slice(null, null, null), value);
    else owner[place(owner, key)] = typeof item(owner, key) === "number" ? Number(value) : int(value);
  }

  // Functions and classes

  /** Returns a function that takes positional values, and named ones as its `this`. */
  function def(names, positional, defaults, hasRest, body) {
    return function (...given) {
      const pick = (name, index) => {
        if (index < Math.min(given.length, positional)) return given[index];
        const source = [this ?? {}, defaults].find((each) => Object.hasOwn(each, name));
        return source ? source[name] : fail(`the argument ${name} is missing`);
      };
      return body(...names.map(pick), ...(hasRest ? [given.slice(positional)] : []));
    };
  }

  function type(name, bases, fields, defaults) {
    const made = { name, own: Object.create(null), fields, defaults: Object.fromEntries(defaults.items()) };
    return Object.assign(made, { mro: [made, ...bases] });
  }

  function call(callee, given, named = {}) {
    if (!callee.mro) return callee.apply(named, given);
    const { fields, defaults } = callee;
    if (fields) return Object.assign(tuple(def(fields, fields.length, defaults, false, (...all) => all).apply(named, given)), { __class__: callee });
    const made = { __class__: callee };
    const construct = member(callee.mro, "__init__", made, callee) ?? fail(`it needs to make a ${callee.name}`);
    construct.apply(named, given);
    return made;
  }

  const bound = (method, self) => function (...given) { return method.call(this, self, ...given); };

  function member(mro, name, self, cls) {
    const found = mro.find((each) => name in each.own)?.own[name];
    if (found?.property) return call(found.property, [self]);
    if (found?.classmethod) return bound(found.classmethod, cls);
    return found?.staticmethod ?? (typeof found === "function" && self ? bound(found, self) : found);
  }

  const above = (cls, self) => ({ superOf: self, mro: self.__class__.mro.slice(self.__class__.mro.indexOf(cls) + 1) });

  function attribute(owner, name) {
    if (owner?.lacking) owner();
    const cls = owner.__class__;
    let found;
    if (owner.mro) found = member(owner.mro, name, owner.superOf, owner.superOf?.__class__ ?? owner);
    else if (cls?.fields?.includes(name)) found = owner[cls.fields.indexOf(name)];
    else if (owner instanceof Dict) found = owner[name]?.bind(owner);
    else if (typeof owner === "object" && !Array.isArray(owner) && Object.hasOwn(owner, name)) found = owner[name];
    else if (cls) found = member(cls.mro, name, owner, cls);
    if (found !== undefined) return found;
    if (Object.hasOwn(PROPERTIES, name)) return PROPERTIES[name](owner);
    return Object.hasOwn(METHODS, name) ? bound(METHODS[name], owner) : fail(`it needs .${name}`);
  }

  // Text

  function str(x = "") {
    if (x === null || typeof x === "boolean") return x === null ? "None" : x ? "True" : "False";
    if (typeof x === "number") return Number.isInteger(x) ? `${x}.0` : `${x}`;
    if (!Array.isArray(x)) return typeof x === "object" ? fail("it needs an object as text") : `${x}`;
    const inner = x.map((each) => (typeof each === "string" ? `'${each}'` : str(each))).join(isTable(x) ? " " : ", ");
    return x.isTuple ? `(${inner})` : `[${inner}]`;
  }

  function halfToEven(x) {
    const nearest = Math.round(x);
    return nearest - x === 0.5 && nearest % 2 ? nearest - 1 : nearest;
  }

  function fixed(x, digits) {
    const isTie = (x * 2 ** (digits + 1)) % 2 === 1; // which JavaScript would round up
    return (isTie ? halfToEven(x * 10 ** digits) / 10 ** digits : x).toFixed(digits);
  }

  function format(value, style) {
    const pattern = /^(?:(.)?([<>^]))?([+ ])?z?(0)?(\d*)(,)?(?:\.(\d+))?([dfgs%])?$/;
    const [, fill, align, sign = "", zero, width, comma, digits, kind] = pattern.exec(style ?? "") ?? fail(`it needs the format ${style}`);
    let text = isNumber(value) && style ? null : str(value).slice(0, digits);
    if (text === null) {
      const size = Math.abs(Number(value));
      if (kind === "f" || kind === "%") text = fixed(size * (kind === "f" ? 1 : 100), Number(digits ?? 6)) + kind.replace("f", "");
      else if (kind === "g" || digits) text = `${Number(size.toPrecision(Number(digits ?? 6) || 1))}`;
      else text = str(isInt(value) ? BigInt(value) : value).replace("-", "");
      if (comma) text = text.replace(/^\d+/, (whole) => BigInt(whole).toLocaleString("en"));
      const lead = value < 0 ? "-" : sign;
      text = lead + text.padStart(zero ? width - lead.length : 0, "0");
    }
    const before = { "<": 0, "^": 0.5, ">": 1 }[align ?? (isNumber(value) ? ">" : "<")];
    return text.padStart(text.length + Math.floor(before * (width - text.length)), fill).padEnd(width, fill);
  }

  // The built-in functions, and those of math, itertools and NumPy

  const zip = (...all) => range(Math.min(...all.map((each) => list(each).length))).map((index) => tuple(all.map((each) => list(each)[index])));
  const sum = (items, start = 0n) => list(items).reduce((a, b) => binary("Add", a, b), start);
  const absolute = (x) => deep(x, (each) => (each < 0 ? -each : each));
  const count = (items, x) => BigInt(typeof items === "string" ? items.split(x).length - 1 : items.filter((each) => equal(each, x)).length);
  const trimmed = (pattern) => (text, letters) => text.replace(new RegExp(pattern.replaceAll("_", letters ? `[${letters.replace(/\W/g, "\\$&")}]` : "\\s"), "g"), "");
  const whole = (method) => function (x, axis = this?.axis) { return axis === undefined ? method(flat(x)) : fail("it needs an axis"); };

  function sorted(items) {
    const key = (x) => (this?.key ? call(this.key, [x]) : x);
    return list(items).sort((a, b) => (this?.reverse ? -1 : 1) * order(key(a), key(b)));
  }

  const extreme = (reverse) => function (...given) {
    const [best = this?.default] = sorted.call({ ...this, reverse }, given.length > 1 ? given : given[0]);
    return best === undefined ? fail("an empty sequence has no least or greatest") : best;
  };

  function reshape(x, ...given) {
    const [items, wanted] = [flat(x), flat(given).map(Number)];
    const known = -wanted.reduce((a, b) => a * b);
    const cut = ([size, ...rest]) => asTable(range(size < 0 ? items.length / known : size).map(() => (rest.length ? cut(rest) : items.shift())));
    return cut(wanted.map((size) => (size < 0 ? items.length / known : size)));
  }

  function array(x, kind = this?.dtype) { return deep(x, (each) => (kind ? call(kind, [each]) : each)); }
  function filled(shape, value, kind = this?.dtype) { return array(reshape(range(flat(shape).reduce((a, b) => a * b)).map(() => value), shape), kind); }

  const PROPERTIES = {
    shape: (x) => tuple(shapeOf(x).map(BigInt)),
    size: (x) => BigInt(flat(x).length),
    T: (x) => (isTable(x[0]) ? array(zip(...x)) : x),
    value: (x) => (isInt(x) ? x : fail("it needs .value")),
  };
  const METHODS = {
    _replace(x) { return call(x.__class__, [], { ...Object.fromEntries(zip(x.__class__.fields, x)), ...this }); },
    all: whole((items) => items.every(truth)),
    any: whole((items) => items.some(truth)),
    append: (items, x) => { items.push(x); },
    astype: array,
    bit_count: (x) => count(absolute(x).toString(2), "1"),
    bit_length: (x) => BigInt(x ? absolute(x).toString(2).length : 0),
    capitalize: (text) => text.slice(0, 1).toUpperCase() + text.slice(1).toLowerCase(),
    copy: (x) => (isTable(x) ? array(x) : [...x]),
    count,
    endswith: (text, end) => text.endsWith(end),
    extend: (items, more) => { items.push(...list(more)); },
    flatten: (x) => asTable(flat(x)),
    format: (text, ...given) => text.replace(/\{(\d*)(?::([^}]*))?\}/g, (_, index, style) => format(index ? given[index] : given.shift(), style)),
    index: (items, x) => BigInt(place(items, list(items).findIndex((each) => equal(each, x)))),
    item: (x) => flat(x)[0],
    join: (text, parts) => list(parts).join(text),
    ljust: (text, width, fill) => text.padEnd(Number(width), fill),
    lower: (text) => text.toLowerCase(),
    lstrip: trimmed("^_+"),
    max: whole((items) => extreme(true)(items)),
    min: whole((items) => extreme(false)(items)),
    pop: (items, index = -1) => items.splice(place(items, index), 1)[0],
    ravel: (x) => asTable(flat(x)),
    replace: (text, old, fresh) => text.replaceAll(old, () => fresh),
    reshape,
    rjust: (text, width, fill) => text.padStart(Number(width), fill),
    rstrip: trimmed("_+$"),
    sort(items) { items.splice(0, items.length, ...sorted.call(this, items)); },
    split: (text, mark) => (mark ? text.split(mark) : text.split(/\s+/).filter(Boolean)),
    splitlines: (text) => (text ? text.replace(/\n$/, "").split("\n") : []),
    startswith: (text, start) => text.startsWith(start),
    strip: trimmed("^_+|_+$"),
    sum: whole(sum),
    title: (text) => text.replace(/[a-z]+/gi, (word) => METHODS.capitalize(word)),
    tolist: (x) => deep(x, (each) => each, (rows) => rows),
    upper: (text) => text.toUpperCase(),
  };
  const LIBRARY = {
    abs: absolute,
    all: (items) => list(items).every(truth),
    any: (items) => list(items).some(truth),
    bool: (x = false) => truth(x),
    ceil: (x) => int(Math.ceil(Number(x))),
    chr: (code) => String.fromCodePoint(Number(code)),
    copysign: (x, sign) => Math.abs(Number(x)) * (sign < 0 ? -1 : 1),
    degrees: (x) => (Number(x) * 180) / Math.PI,
    dict(pairs = []) { return new Dict([...(pairs.items?.() ?? pairs), ...Object.entries(this ?? {})]); },
    divmod: (a, b) => tuple([binary("FloorDiv", a, b), binary("Mod", a, b)]),
    enumerate(items, start = this?.start ?? 0n) { return list(items).map((x, index) => tuple([start + BigInt(index), x])); },
    filter: (test, items) => list(items).filter((x) => truth(test ? call(test, [x]) : x)),
    float,
    floor: (x) => int(Math.floor(Number(x))),
    format,
    frozenset: (items) => new PySet(items),
    int,
    isinstance: (x, kinds) => flat(kinds).some((kind) => (kind.mro ? x?.__class__?.mro.includes(kind) : (INSTANCES.get(kind) ?? lacks("isinstance"))(x))),
    isqrt: (x) => int(Math.sqrt(Number(x))),
    iter: list,
    len: (x) => BigInt(list(x).length),
    list: (items = []) => list(items),
    map: (change, ...all) => zip(...all).map((given) => call(change, given)),
    max: extreme(true),
    min: extreme(false),
    next: (items, otherwise) => (items.length ? items.shift() : otherwise === undefined ? fail("nothing is next") : otherwise),
    ord: (letter) => BigInt(letter.codePointAt(0)),
    pairwise: (items) => zip(items, list(items).slice(1)),
    product(...all) { return binary("Mult", all, this?.repeat ?? 1n).reduce((rows, more) => rows.flatMap((row) => list(more).map((x) => tuple([...row, x]))), [[]]); },
    radians: (x) => (Number(x) * Math.PI) / 180,
    range,
    reversed: (items) => list(items).reverse(),
    round: (x, digits) => (isInt(x) ? x : digits === undefined ? int(halfToEven(x)) : Number(fixed(x, Number(digits)))),
    set: (items) => new PySet(items),
    SimpleNamespace() { return { ...this }; },
    sorted,
    str,
    sum,
    tuple: (items = []) => tuple(list(items)),
    zip,
    "np.abs": absolute,
    "np.absolute": absolute,
    "np.arange": (...ends) => asTable(range(...ends)),
    "np.array": array,
    "np.asarray": array,
    "np.count_nonzero": whole((items) => BigInt(items.filter(truth).length)),
    "np.flatnonzero": (x) => asTable(flat(x).flatMap((each, index) => (each ? [BigInt(index)] : []))),
    "np.full": filled,
    "np.ndenumerate": (x) => zip(LIBRARY["np.ndindex"](PROPERTIES.shape(x)), flat(x)),
    "np.ndindex": (...shape) => LIBRARY.product(...flat(shape).map((size) => range(size))),
    "np.zeros"(shape, kind) { return filled.call(this, shape, 0, kind); },
  };
  const INSTANCES = new Map([
    [int, isInt],
    [float, (x) => typeof x === "number"],
    [str, (x) => typeof x === "string"],
    [LIBRARY.list, (x) => Array.isArray(x) && !x.isTuple && !isTable(x)],
    [LIBRARY.dict, (x) => x instanceof Dict],
  ]);

  function library(name) {
    const bare = name.replace("np.", "");
    if (Object.hasOwn(LIBRARY, name)) return LIBRARY[name];
    if (/^np\.u?int\d+$/.test(name)) return int;
    if (/^np\.float\d+$/.test(name)) return float;
    if (["sum", "any", "all", "min", "max"].includes(bare)) return METHODS[bare];
    if (typeof Math[bare] !== "function" || bare === "random") return lacks(name);
    return (first, ...rest) => deep(first, (x) => Math[bare](Number(x), ...rest.map(Number)));
  }

  return {
    Dict, Set: PySet, Slice, above, asTable, attribute, binary, call, compare, deep, def, firstThatIs, format,
    item, lacks, library, list, put, table, truth, tuple, type, unary, unpack, update,
  };
})();
