// Numbers, times and payloads as people read them.

export const number = (value) => Math.round(value).toLocaleString("en-US");

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export const rate = (value) => (value > 0 && value < 10 ? value.toFixed(1) : number(value));

export function duration(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min`;
  if (whole < 172800) return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
  return `${Math.floor(whole / 86400)} days`;
}

// `now` is the database's time, so that a wrong clock in the browser changes nothing.
export const between = (time, now) => duration((Date.parse(now) - Date.parse(time)) / 1000);

export const moment = (time) => time && time.slice(0, 19).replace("T", " ");

export const clock = (time) => new Date(time).toISOString().slice(11, 16);

// The server's messages begin in lower case.
export const sentence = (text) => text && text.replace(/^[a-z]+(?=[ ,])/, (word) => word[0].toUpperCase() + word.slice(1));

export function size(bytes) {
  if (bytes < 1024) return plural(bytes, "byte");
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} kB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}

// Moves only white space. Parsing would round long numbers.
export function indentJson(text) {
  const deepest = 20;
  let depth = 0;
  const newline = () => `\n${"  ".repeat(Math.max(0, Math.min(depth, deepest)))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\]]|, ?/g, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newline();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newline() + token;
    }
    return token.startsWith(",") ? `,${newline()}` : token;
  });
}
