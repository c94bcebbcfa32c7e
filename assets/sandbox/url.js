// URL and URLSearchParams, over the same parser that the site guard uses.

const owners = new WeakMap();

globalThis.URLSearchParams = class URLSearchParams {
  #own = [];

  constructor(init = '') {
    if (typeof init !== 'object' || init === null) this.#own = native.parseQuery(String(init ?? '').replace(/^\?/, ''));
    else this.#own = [...(init[Symbol.iterator] ? init : Object.entries(init))].map(pair => [...pair].map(String));
  }

  // Those of a URL live in its `search`, so that the two cannot disagree.
  get #pairs() {
    return owners.has(this) ? native.parseQuery(owners.get(this).search.slice(1)) : this.#own;
  }

  set #pairs(pairs) {
    this.#own = pairs;
    if (owners.has(this)) owners.get(this).search = URLSearchParams.#encode(pairs);
  }

  static #encode(pairs) {
    return pairs.map(pair => pair.map(part => native.encodeQuery(part.toWellFormed())).join('=')).join('&');
  }

  get size() { return this.#pairs.length; }
  get(name) { return this.getAll(name)[0] ?? null; }
  getAll(name) { return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value); }
  has(name) { return this.get(name) !== null; }
  append(name, value) { this.#pairs = [...this.#pairs, [String(name), String(value)]]; }
  delete(name) { this.#pairs = this.#pairs.filter(([key]) => key !== String(name)); }

  set(name, value) {
    const at = this.#pairs.findIndex(([key]) => key === String(name));
    const others = this.#pairs.filter(([key]) => key !== String(name));
    this.#pairs = others.toSpliced(at < 0 ? others.length : at, 0, [String(name), String(value)]);
  }

  sort() { this.#pairs = this.#pairs.toSorted(([a], [b]) => (a > b) - (a < b)); }
  forEach(callback) { for (const [key, value] of this) callback(value, key, this); }
  keys() { return this.#pairs.map(([key]) => key).values(); }
  values() { return this.#pairs.map(([, value]) => value).values(); }
  entries() { return this.#pairs.map(pair => [...pair]).values(); }
  [Symbol.iterator]() { return this.entries(); }
  toString() { return URLSearchParams.#encode(this.#pairs); }
};

globalThis.URL = class URL {
  #parts;
  #searchParams = new URLSearchParams();

  constructor(address, base) {
    const parts = native.parseUrl(String(address), base === undefined ? undefined : String(base));
    if (!parts) throw new TypeError(`Invalid URL: ${address}`);
    this.#parts = JSON.parse(parts);
    owners.set(this.#searchParams, this);
  }

  static canParse(address, base) { return Boolean(native.parseUrl(String(address), base?.toString())); }
  static parse(address, base) { return URL.canParse(address, base) ? new URL(address, base) : null; }

  static {
    for (const part of ['href', 'protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash']) {
      Object.defineProperty(this.prototype, part, {
        get() { return this.#parts[part]; },
        set(value) { this.#parts = JSON.parse(native.parseUrl(native.setUrlPart(this.href, part, String(value)), undefined)); },
      });
    }
  }

  get origin() { return this.#parts.origin; }
  get searchParams() { return this.#searchParams; }
  toString() { return this.href; }
  toJSON() { return this.href; }
};
