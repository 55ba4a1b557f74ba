/** Control characters, and those that reorder or break a line. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u{${character.charCodeAt(0).toString(16)}}`;
}

/** Text that a terminal shows and does not obey. Line breaks and tabs stay. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (character) => ("\n\t".includes(character) ? character : escaped(character)));
}

/** The same for a path or a name, which must not pass for two lines. */
export function printableLine(text: string): string {
  return text.replace(UNSAFE, escaped);
}

/** The start of some prose, on one line. */
export function firstWords(text: string, limit: number): string {
  const characters = [...printableLine(text.trim().replace(/\s+/g, " "))];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join("")}…` : characters.join("");
}

/** Half of a surrogate pair, as left by cutting a string, is not text to the binary. */
export function toJson(message: object): string {
  return JSON.stringify(message, (_key, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value));
}
