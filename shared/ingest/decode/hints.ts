/** The usual ways of writing what is almost JSON, by the text on each side of the place where the scanner stopped. */
const MISTAKES: readonly (readonly [before: RegExp, after: RegExp, hint: string])[] = [
  [/$/, /^-?(?:NaN|Inf)/i, 'JSON has no NaN or Infinity: write null or a string'],
  [/$/, /^(?:\/[/*]|#)/, 'JSON has no comments: remove it'],
  [/$/, /^```/, 'This is a Markdown code fence: remove it'],
  [/,\s*$/, /^[}\]]/, 'JSON allows no comma before a closing bracket'],
  [/$/, /^(?:'|(?:None|True|False)\b)/, "This looks like Python's notation: write it with json.dumps"],
];

const REACH = 200;

/** Adds the likely cause to the scanner's message. Like that message, it quotes none of the text. */
export function withHint(message: string, text: string): string {
  if (message.endsWith('the text ends')) return `${message}. It may have been cut off`;
  const at = Number(/at character (\d+)$/.exec(message)?.[1]) - 1;
  if (Number.isNaN(at)) return message;
  const before = text.slice(Math.max(0, at - REACH), at);
  const after = text.slice(at, at + REACH);
  const hint = MISTAKES.find((mistake) => mistake[0].test(before) && mistake[1].test(after))?.[2];
  return hint ? `${message}. ${hint}` : message;
}
