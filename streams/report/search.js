// Search goes by whole words, without case, accents or punctuation.

// In scripts that are written without spaces, each character counts as a word.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{Extended_Pictographic}";
const WORD = new RegExp(`[${UNSPACED}]\\p{M}*|(?:(?![${UNSPACED}ʼ])[\\p{L}\\p{N}\\p{M}])+`, "gu");
const alphabetically = new Intl.Collator("en", { sensitivity: "base" });
const PLAIN_LETTERS = [..."abcdefghijklmnopqrstuvwxyz", "ss", "ae", "oe"];
const plainOf = new Map([["ı", "i"], ["ς", "σ"]]);

// Letters such as ł, ø and ß have no accent to take off, but sort as plain ones.
function plainLetter(letter) {
  if (!plainOf.has(letter)) plainOf.set(letter, PLAIN_LETTERS.find((plain) => !alphabetically.compare(plain, letter)) ?? letter);
  return plainOf.get(letter);
}

const folded = (word) => word.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\ufe0f]/g, "").replace(/[ß-ɏς]/g, plainLetter);
const wordsOf = (text) => (text.match(WORD) ?? []).map(folded);
const searchable = (...texts) => texts.map((text) => ` ${wordsOf(text).join(" ")} `).join("|");

// Each term is a run of words: one word, "co-op", or a phrase in quotes.
const termsOf = (search) => (search.match(/["“„«][^"“”«»]+["“”»]|\S+/g) ?? []).map(wordsOf).filter((term) => term.length);
const hasAll = (text, terms) => terms.every((term) => text.includes(` ${term.join(" ")} `));

// Where the terms stand in a text, as [start, end] in order.
function matchesIn(text, terms) {
  const found = terms.length ? [...text.matchAll(WORD)] : [], words = found.map(([word]) => folded(word));
  const ranges = [];
  for (let at = 0; at < words.length; at++) {
    const length = Math.max(0, ...terms.filter((term) => term.every((word, i) => words[at + i] === word)).map((term) => term.length));
    if (length) ranges.push([found[at].index, found[at + length - 1].index + found[at + length - 1][0].length]);
  }
  return ranges;
}

// A piece of a text that starts at `offset`, with the parts inside the ranges marked.
function marked(piece, ranges, offset = 0) {
  const parts = document.createDocumentFragment();
  let done = 0;
  for (const range of ranges) {
    const [start, end] = [Math.max(range[0] - offset, done), Math.min(range[1] - offset, piece.length)];
    if (start >= end) continue;
    parts.append(piece.slice(done, start), html("span", "match", piece.slice(start, end)));
    done = end;
  }
  parts.append(piece.slice(done));
  return parts;
}

const withMatches = (text, view) => isolated(marked(text, matchesIn(text, view.terms)));
