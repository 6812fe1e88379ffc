"use strict";
// Building blocks of both pages. Strings only ever become text nodes or attribute values, never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en").format;
const counted = (count, noun, plural = `${noun}s`) => `${number(count)} ${count === 1 ? noun : plural}`;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Call `draw(width)` for an element's content, now and whenever its width changes. */
function fitted(element, draw) {
  let drawn = 0;
  new ResizeObserver(() => {
    const width = element.clientWidth;
    if (width && width !== drawn) requestAnimationFrame(() => element.replaceChildren(draw(width)));
    drawn = width;
  }).observe(element);
  return element;
}

function button(title, attributes, onClick) {
  const element = html("button", attributes, title);
  element.addEventListener("click", onClick);
  return element;
}

const muted = (text) => text && html("span", { class: "muted" }, text);
