// Covers private text and secret fields for the time of a screenshot.
import { childrenOf, elementsIn, isFrame, matches, rootsIn, secretFields } from '../dom.js';
import { operations } from '../main.js';

let covers = [];

// What a screenshot could show, for the scanner to look through.
operations.allText = () => {
  const tops = rootsIn(document).flatMap(root => [...root.children]);
  const values = elementsIn(document).filter(element => matches(element, 'input, textarea') && !secretFields.has(element));
  return [...tops.map(element => element.innerText), ...values.map(field => field.value)].join('\n').slice(0, 500_000);
};

operations.cover = (_, texts, framesToo) => {
  const shows = text => texts.some(each => text.includes(each));
  const elements = elementsIn(document);
  const smallest = element => shows(element.textContent) && !childrenOf(element).some(child => shows(child.textContent));
  const isPrivate = element => secretFields.has(element) || (framesToo && isFrame(element)) || shows(String(element.value ?? '')) || smallest(element);
  // An animation changes no attribute, so it needs no leave from the page's content policy.
  covers = elements.filter(isPrivate).map(element => element.animate({ opacity: [0, 0] }, { duration: 60_000 }));
  return null;
};

operations.uncover = () => {
  for (const cover of covers.splice(0)) cover.cancel();
  return null;
};
