// Reads the steps out of the tutorial's Markdown.
import assert from 'node:assert/strict';

/** Each fenced block, with the words after its language as `options`, and the prose that leads to it. */
export function blocksOf(markdown) {
  let end = 0;
  return [...markdown.matchAll(/^```(.*)\n([^]*?)^```$/gm)].map((match) => {
    const [language, ...words] = match[1].split(' ');
    const options = Object.fromEntries(words.map((word) => (word.includes('=') ? word.split('=') : [word, true])));
    const prose = markdown.slice(end, match.index);
    end = match.index + match[0].length;
    return { language, options, prose, text: match[2], line: markdown.slice(0, match.index).split('\n').length };
  });
}

/** The commands of a `console` block, each with the output that it shows. */
export function exchangesOf(text) {
  assert.ok(text.startsWith('$ '), 'a console block starts with a command');
  return text.split(/^\$ /m).slice(1).map((exchange) => {
    const [command, ...shown] = exchange.split('\n');
    return { command, shown: shown.join('\n') };
  });
}

/** A pattern for output as the page shows it, where `…` is any text. */
export function patternOf(shown) {
  const escaped = shown.trim().replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return escaped.replace(/\n?…\n?/g, '[^]*?');
}

/** Applies a `diff` block. Its parts are divided by `@@`, and each must fit in exactly one place. */
export function patched(source, diff) {
  return diff.split(/^@@\n/m).reduce((text, part) => {
    const lines = part.split('\n').slice(0, -1);
    const without = (mark) => lines.filter((line) => line[0] !== mark).map((line) => `\n${line.slice(1)}`).join('') + '\n';
    const around = text.split(without('+'));
    assert.equal(around.length, 2, `these lines are not in the file exactly once:${without('+')}`);
    return around.join(without('-'));
  }, `\n${source}`).slice(1);
}
