/** What makes the report easier to read on a screen. All its content is there without this. */

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
let isBesideItsFiles = false;

/**
 * Turns the names of the other files into links, unless the report was sent or renamed. A page can
 * look for no file but a picture, so a report that has no figure goes by the name of its folder.
 */
function linkFiles() {
  function link() {
    isBesideItsFiles = true;
    for (const name of all("[data-file]")) {
      const anchor = Object.assign(document.createElement("a"), { href: name.dataset.file });
      anchor.append(...name.childNodes);
      name.append(anchor);
    }
  }

  const figure = document.querySelector("[data-beside]").dataset.beside;
  if (!location.pathname.endsWith("/report.html")) return;
  if (figure) Object.assign(new Image(), { onload: link, src: figure });
  else if (location.pathname.endsWith("/results/report.html")) link();
}

/** A click on a face shows it large, over the page. Arrows move along its continuum. */
function enlargeFaces() {
  const dialog = document.querySelector("dialog");
  const [picture, caption] = [dialog.querySelector("img"), dialog.querySelector("p")];
  let faces = [];
  let place = 0;

  function show(wanted) {
    if (!faces[wanted]) return;
    place = wanted;
    const small = faces[place].querySelector("img");
    picture.src = small.src;
    picture.alt = caption.textContent = small.alt;
    for (const arrow of all("[data-step]", dialog)) {
      arrow.disabled = !faces[place + Number(arrow.dataset.step)];
    }
    if (!isBesideItsFiles) return;
    const full = Object.assign(new Image(), { src: faces[place].dataset.image });
    full.onload = () => picture.src === small.src && (picture.src = full.src);
  }

  addEventListener("click", ({ target }) => {
    const face = target.closest("[data-image]");
    if (face) {
      faces = all("[data-image]", face.closest(".continuum"));
      show(faces.indexOf(face));
      dialog.showModal();
    } else if (target.dataset.step) show(place + Number(target.dataset.step));
    else if (target === dialog || "close" in target.dataset) dialog.close();
  });
  addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step && dialog.open) show(place + step);
  });
}

/** Searches and sorts people's faces and their rows in the table, which begin in order of id. */
function findPeople(finder) {
  const [search, order, count] = finder.children;
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const people = all("[data-name]");
  const words = new Map();
  for (const person of people) {
    const looks = all(".looks", person).map((span) => span.textContent);
    const { name } = person.dataset;
    if (!words.has(name)) words.set(name, plain([name, ...looks].join(" ")));
  }

  function filter() {
    const wanted = plain(search.value).split(/\s+/).filter(Boolean);
    const found = new Set();
    for (const [name, text] of words) if (wanted.every((w) => text.includes(w))) found.add(name);
    for (const person of people) person.hidden = !found.has(person.dataset.name);
    count.value = wanted.length ? `${found.size} of ${words.size} match “${search.value}”` : "";
    const hasFaces = people.some((person) => person.matches(".person") && !person.hidden);
    if (wanted.length && !hasFaces) people.at(-1).closest("details").open = true;
  }

  function sort() {
    const [key, sign] = [order.value.replace("-", ""), order.value.startsWith("-") ? -1 : 1];
    const rank = ({ dataset }) => (isNaN(dataset[key]) ? Infinity : sign * dataset[key]);
    const sorted = people.toSorted((one, other) => rank(one) - rank(other) || 0);
    for (const person of sorted) person.parentNode.append(person);
  }

  function toTheTop() {
    if (finder.parentNode.getBoundingClientRect().top < 0) finder.parentNode.scrollIntoView();
  }

  search.oninput = () => {
    const place = placeOnPage(".person, tr[data-name]");
    filter();
    if (search.value) toTheTop();
    else returnTo(place);
    remember();
  };
  order.onchange = () => {
    sort();
    toTheTop();
    remember();
  };
  finder.hidden = false;
  ({ search: search.value = "", order: order.value = "" } = history.state ?? {});
  if (search.value) filter();
  if (order.value) sort();
}

/** The parts by which a place is known, in the order in which the page was written. */
const parts = all("h2, article, figure, details, tr[data-name]");
const folds = all("details");

/** The first of some parts that begins in the window, and how far down it does. */
function placeOnPage(selector = "*") {
  let place = null;
  for (const [index, part] of parts.entries()) {
    if (!part.matches(selector) || part.closest("details:not([open]) *")) continue;
    const { top, height } = part.getBoundingClientRect();
    if (height && top >= 0 && top < (place?.top ?? innerHeight)) place = { index, top };
  }
  return place;
}

function returnTo(place) {
  if (place) scrollBy(0, parts[place.index].getBoundingClientRect().top - place.top);
}

/** Notes the search, the order, the open folds and the place, for a reload or the Back button. */
function remember() {
  const [search, order] = all(".finder input, .finder select").map((field) => field.value);
  const open = folds.map((fold) => fold.open);
  history.replaceState({ search, order, open, parts: parts.length, place: placeOnPage() }, "");
}

/** Marks the section being read, and returns to where the reader was before a reload. */
function keepPlace() {
  const before = history.state;
  if (before?.parts === parts.length) {
    folds.forEach((fold, index) => (fold.open = before.open[index]));
    // The browser would go by pixels, but people's faces take up room only once they are seen.
    addEventListener("load", () => setTimeout(returnTo, 0, before.place));
  }
  let waiting;
  const soon = () => {
    clearTimeout(waiting);
    waiting = setTimeout(remember, 150);
  };
  addEventListener("scroll", soon);
  addEventListener("toggle", soon, true);

  const mark = (changes) => {
    const section = changes.findLast((change) => change.isIntersecting)?.target;
    for (const link of section ? all("nav a") : []) {
      link.ariaCurrent = link.hash === `#${section.id}` ? "location" : null;
      if (link.ariaCurrent) link.parentNode.scrollLeft = link.offsetLeft - innerWidth / 3;
    }
  };
  const watcher = new IntersectionObserver(mark, { rootMargin: "-20% 0px -79%" });
  for (const section of all("section")) watcher.observe(section);
}

/** Folds are open in print, and a PDF gets no links to files, which would not travel with it. */
function prepareToPrint() {
  addEventListener("beforeprint", () => {
    const [closed, links] = [folds.filter((fold) => !fold.open), all("[data-file] a")];
    for (const fold of closed) fold.open = true;
    for (const link of links) link.removeAttribute("href");
    const restore = () => {
      for (const fold of closed) fold.open = false;
      for (const link of links) link.href = link.parentNode.dataset.file;
    };
    addEventListener("afterprint", restore, { once: true });
  });
}

linkFiles();
enlargeFaces();
all(".finder").forEach(findPeople);
keepPlace();
prepareToPrint();
