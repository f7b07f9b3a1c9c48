// Runs in each page of hopgate's own Chromium, before the page's scripts. It makes them repeatable,
// tells when they are done, and lists and works the page's controls for explore/browser.py.
(settings) => {
  const { setTimeout: later, setInterval: every, clearTimeout: never, Date: RealDate } = window;
  const stringify = JSON.stringify, Done = Promise;
  const is = (kind, text) => new RegExp(settings[kind], 'i').test(text);
  const wrap = (owner, name, make) => { owner[name] = make(owner[name]); };
  const listen = window.addEventListener.bind(window);

  // No second way out, and nothing that waits for a person.
  for (const name of ['RTCPeerConnection', 'webkitRTCPeerConnection', 'WebTransport', 'EventSource']) {
    delete window[name];
  }
  window.alert = window.print = () => {};
  window.confirm = () => true;
  window.prompt = (_, offered) => offered || 'text';
  window.open = (url) => { if (url) location.assign(url); return null; };
  navigator.sendBeacon = (url, body) => !!fetch(url, { method: 'POST', body }).catch(() => {});

  // The same time and the same chance on every run.
  let now = settings.now || RealDate.now(), seed = 1;
  Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  window.Date = new Proxy(RealDate, {
    construct: (real, given, made) => Reflect.construct(real, given.length ? given : [++now], made),
    get: (real, key) => (key === 'now' ? () => ++now : real[key]),
  });

  // A short timer runs at once. A long one never does, and a repeating one once.
  const LONG = 2500, DEEPEST = 12, timers = new Set();
  let requests = 0, depth = 0, hurried = 0;
  window.setTimeout = (work, delay = 0, ...given) => {
    if (delay > LONG || depth > DEEPEST || (delay >= 1000 && ++hurried > 8)) return later(() => {});
    const due = now + (Number(delay) || 0), level = depth + (delay >= 500 ? 5 : 1);
    const id = later(() => {
      timers.delete(id);
      now = Math.max(now, due);
      depth = level;
      try { typeof work === 'function' ? work.apply(window, given) : (0, eval)(work); }
      finally { depth = 0; }
    }, delay / 100);
    timers.add(id);
    return id;
  };
  window.setInterval = (work, delay, ...given) =>
    delay >= 500 ? window.setTimeout(work, 1000, ...given) : every(work, delay, ...given);
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id); never(id); };

  const counted = (real) => function (...given) {
    const answer = real.apply(this, given), over = () => later(() => requests--);
    requests++;
    answer.then(over, over);
    return answer;
  };
  wrap(window, 'fetch', counted);
  for (const name of ['json', 'text']) wrap(Response.prototype, name, counted);
  wrap(XMLHttpRequest.prototype, 'send', (real) => function (...given) {
    real.apply(this, given);
    if (this.readyState === this.DONE) return; // it was synchronous
    this.addEventListener('loadend', () => later(() => requests--), { once: true });
    requests++;
  });

  // While controls are tried, plain links are left out: the explorer follows those by itself.
  let navigates = false, skipsLinks = false, isPlainLink = false;
  navigation.addEventListener('navigate', (event) => {
    const { url, sameDocument } = event.destination, bare = (text) => text.split('#')[0];
    if (sameDocument || window !== top) return;
    const isReload = !event.formData && bare(url) === bare(location.href);
    const isLinked = skipsLinks && !event.formData && [...document.links].some((each) => each.href === url);
    isPlainLink ||= isLinked;
    if (isReload || isLinked || !url.startsWith(location.origin + '/')) event.preventDefault();
    else navigates = true;
  });

  async function settle() {
    const began = performance.now();
    for (let calm = 0; calm < 2 && performance.now() - began < 12000; ) {
      const isBusy = requests > 0 || (timers.size && performance.now() - began < 1500);
      calm = isBusy ? 0 : calm + 1;
      await new Done((go) => later(go, isBusy ? 5 : 1));
    }
    hurried = 0;
  }

  listen('DOMContentLoaded', () => {
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(`html { opacity: 0 !important } /* so that nothing is painted */
      *, ::before, ::after { transition: none !important; animation: none !important }`);
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
    if (window.jQuery?.fx) jQuery.fx.off = true;
  });

  // Who listens to what. A handler is known by its source.
  const EVENTS = ['click', 'change', 'submit', 'keyup', 'input'], listeners = new Map();
  wrap(EventTarget.prototype, 'addEventListener', (real) => function (type, work, ...rest) {
    if (EVENTS.includes(type) && this instanceof Node) {
      listeners.set(this, [...(listeners.get(this) || []), [type, work]]);
    }
    return real.call(this ?? window, type, work, ...rest);
  });
  const general = (text) => text.replace(/[\w+/=-]*\d[\w+/=-]{11,}|\d+/g, '#').slice(0, 300);
  const digest = (text) => [...text].reduce((sum, each) => (sum * 31 + each.charCodeAt(0)) | 0, 0);
  const source = (work) => digest(general(String(work)));

  function jQueryEvents(node) {
    const own = Object.keys(node).find((key) => key.startsWith('jQuery') && node[key]?.events);
    const $ = window.jQuery;
    return own ? node[own].events : $ && ($._data?.(node, 'events') || $.data?.(node, 'events'));
  }

  function handlers() {
    const found = new Map();
    const add = (node, type, id) => found.set(node, [...(found.get(node) || []), [type, id]]);
    for (const [node, own] of listeners) {
      if (!node.isConnected) continue;
      const events = jQueryEvents(node);
      for (const [type, work] of own) {
        if (!events?.[type]) add(node, type, source(work));
        for (const each of Object.values(events?.[type] || [])) {
          if (!each?.handler) continue;
          let targets = [node];
          try { if (each.selector) targets = node.querySelectorAll(each.selector); } catch { continue; }
          for (const target of targets) add(target, type, source(each.handler) + (each.selector || ''));
        }
      }
    }
    for (const node of document.querySelectorAll('body *')) {
      for (const type of EVENTS) if (node['on' + type]) add(node, type, source(node['on' + type]));
    }
    return found;
  }

  const BUTTONS = 'button, input[type=submit], input[type=button], input[type=image]';
  const TYPED = 'textarea, input:not([type]), input:is([type=text], [type=search], [type=email], ' +
    '[type=url], [type=tel], [type=number], [type=password], [type=date], [type=time])';
  const DIALOGS = 'dialog, .modal, [role=dialog], [role=alertdialog]';
  const isVisible = (node) => node.checkVisibility({ visibilityProperty: true });
  const submits = (node) => node.form && ['submit', 'image'].includes(node.type);
  const words = (node) => [node.id, node.getAttribute('class') || '', node.getAttribute('href') || '',
    (node.textContent || node.value || '').trim().slice(0, 40), ...node.getAttributeNames()].map(String);
  const nodes = [], seen = new WeakMap();

  function described(node, own, isNew) {
    const action = node.matches(TYPED) ? 'type' : node.matches('select') ? 'choose'
      : node.matches('form') ? 'submit' : 'click';
    const data = [...node.attributes].filter((a) => /^(data|hx|ng)-/.test(a.name) && !is('looks', a.name));
    const known = own.map((each) => each.join()).sort().join();
    const family = [node.localName, known || general(node.getAttribute('class') || ''), data.map((a) => a.name)];
    const target = node.getAttribute('href') || (submits(node) && node.form.getAttribute('action')) || '';
    const kind = [node.getAttribute('id'), node.getAttribute('name'), target, ...data.map((a) => a.value)];
    const confirms = action === 'submit' || !!submits(node) || (isNew && node.matches(BUTTONS))
      || (action === 'click' && words(node).some((each) => is('confirms', each)));
    return {
      id: nodes.push(node) - 1, action, confirms,
      family: family.join('|'),
      kind: kind.map((each) => general(each || '')).join('|'),
      is_known: !!known,
    };
  }

  // The controls that have come, or come into sight, since the last look.
  function controls(isFirst) {
    const listened = handlers(), found = [];
    for (const node of document.querySelectorAll('body *')) {
      const own = [...(listened.get(node) || [])];
      if (submits(node)) own.push(...(listened.get(node.form) || []));
      if (!own.length && !node.matches(`a, [role=button], ${BUTTONS}`)) continue;
      if (node.matches('form') && [...node.querySelectorAll(BUTTONS)].some(submits)) continue;
      const inSight = isVisible(node), before = seen.get(node);
      if (!inSight && node.closest(DIALOGS)) continue;
      seen.set(node, inSight);
      const hasCome = before === undefined || (inSight && !before && node.matches(BUTTONS));
      const shuts = (each) => is('closes', each) || is('signs_out', each);
      if (!hasCome || node.disabled || node.type === 'reset' || words(node).some(shuts)) continue;
      found.push(described(node, own, !isFirst));
    }
    return found;
  }

  function fire(node, ...types) {
    for (const type of types) {
      const Kind = type.startsWith('key') ? KeyboardEvent : type.startsWith('mouse') ? MouseEvent : Event;
      node.dispatchEvent(new Kind(type, { bubbles: true, cancelable: true, key: 'a' }));
    }
  }

  function type(node, text) {
    // The setter of the element's class, as frameworks hide the element's own.
    Object.getOwnPropertyDescriptor(Object.getPrototypeOf(node), 'value').set.call(node, text);
    fire(node, 'input');
  }

  function press(node) {
    const form = node.form || node;
    for (const each of [node.closest('a') || node, form]) {
      if (!frames[each.getAttribute('target')]) each.removeAttribute('target');
      each.removeAttribute('download');
    }
    fire(node, 'mousedown', 'mouseup');
    node.click ? node.click() : fire(node, 'click');
  }

  const ACTIONS = {
    click: press,
    submit: (form) => HTMLFormElement.prototype.requestSubmit.call(form),
    type: (node) => { type(node, node.value || 'admi'); fire(node, 'keydown', 'keyup', 'change'); },
    choose: (node) => {
      const other = [...node.options].find((each) => !each.selected && !each.disabled && each.value);
      if (other) other.selected = true;
      fire(node, 'input', 'change');
    },
  };

  const commands = {
    forget() { localStorage.clear(); sessionStorage.clear(); },
    settle,
    controls: () => controls(true),

    // The empty fields that a person would fill before pressing it.
    blanks(id) {
      const FIELDS = `${TYPED}, input[type=file]`;
      const named = (copy) => Object.assign(copy, { name: copy.name || copy.id || 'field' });
      let scope = nodes[id].form || nodes[id];
      for (let up = 0; up < 4 && scope.parentElement && !scope.querySelector(FIELDS); up++) {
        scope = scope.parentElement;
      }
      return [...scope.querySelectorAll(FIELDS)]
        .filter((each) => !each.value && !each.disabled && !each.readOnly)
        .filter((each) => each.type === 'file' || isVisible(each))
        .map((each) => ({ id: nodes.push(each) - 1, html: named(each.cloneNode()).outerHTML }));
    },

    async work(id, action, fillings) {
      if (!nodes[id].isConnected) return { is_plain_link: false, controls: [] };
      for (const [field, value] of fillings) {
        if (nodes[field].type !== 'file') { type(nodes[field], value); continue; }
        const chosen = new DataTransfer();
        const bytes = value.content ?? Uint8Array.from(atob(value.base64), (each) => each.charCodeAt(0));
        chosen.items.add(new File([bytes], value.filename, { type: value.type }));
        nodes[field].files = chosen.files;
      }
      [skipsLinks, isPlainLink] = [true, false];
      ACTIONS[action](nodes[id]);
      await settle();
      return { is_plain_link: isPlainLink, controls: isPlainLink ? [] : controls(false) };
    },

    // One step of a sign-in: a button that opens it, the user's name, or the password.
    async signIn(user, password, leadsThere, userNames) {
      const all = (selector, scope = document) => [...scope.querySelectorAll(selector)].filter(isVisible);
      const [secret] = all('input[type=password]'), scope = secret?.form || document;
      const typed = all(TYPED, scope).filter((each) => each.matches('input:not([type=search])'));
      const asksWho = (node) =>
        [node.name, node.id, node.type, node.placeholder].some((each) => new RegExp(userNames, 'i').test(each));
      const name = secret ? typed[typed.indexOf(secret) - 1] : typed.find(asksWho);
      const leads = (node) => words(node).some((each) => new RegExp(leadsThere, 'i').test(each));
      const field = secret || name;
      for (const [node, text] of [[name, user], [secret, password]]) {
        if (node) { type(node, text); fire(node, 'keyup', 'change'); }
      }
      await settle();
      const following = (node) => !field || field.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING;
      const near = all(`${BUTTONS}, a, [role=button], [onclick]`, field?.form || document).filter(following);
      const button = near.find(submits) || near.find(leads) || (field && near.find((each) => each.matches(BUTTONS)));
      if (button) press(button);
      else if (field?.form) ACTIONS.submit(field.form);
      else for (const each of field ? ['keydown', 'keypress', 'keyup'] : []) {
        field.dispatchEvent(new KeyboardEvent(each, { bubbles: true, key: 'Enter', keyCode: 13, which: 13 }));
      }
      await settle();
      return secret ? 'sent' : button || field ? 'on the way' : 'none';
    },
  };

  Object.defineProperty(window, '__hopgate', {
    value: async (name, given) => {
      const result = (await commands[name](...given)) ?? null, done = { result, navigates };
      navigates = false;
      // Old libraries give arrays a toJSON of their own.
      return stringify(done, function (key, value) { return Array.isArray(this[key]) ? this[key] : value; });
    },
  });
}
