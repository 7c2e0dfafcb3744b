// Decodes internationalized domain names (RFC 3492), for which browsers have no API.

const BASE = 36;
const MAX_THRESHOLD = 26;
const DIGITS = "abcdefghijklmnopqrstuvwxyz0123456789";

/**
 * Returns text with its leading host in Unicode. Use it only for this service's own domains:
 * the Unicode form of a target's host can imitate another host.
 * @param {string} text a domain, or a URL without its scheme
 */
export function formatDomain(text) {
  return text.replace(/^[^/:]+/, (host) => {
    try {
      const decoded = host.replace(/(?<=^|\.)xn--([^.]+)/g, (_, label) => decodeLabel(label));
      return new URL(`http://${decoded}`).hostname === host ? decoded : host;
    } catch {
      return host;
    }
  });
}

/** @param {string} label without "xn--" */
function decodeLabel(label) {
  const delimiterIndex = label.lastIndexOf("-");
  const characters = [...label.slice(0, Math.max(delimiterIndex, 0))];
  let [codePoint, index, bias] = [128, 0, 72];
  for (let position = delimiterIndex + 1; position < label.length; index++) {
    const previousIndex = index;
    for (let weight = 1, k = BASE; position < label.length; k += BASE) {
      const digit = DIGITS.indexOf(label.charAt(position++));
      const threshold = Math.min(Math.max(k - bias, 1), MAX_THRESHOLD);
      index += digit * weight;
      if (digit < threshold) break;
      weight *= BASE - threshold;
    }
    const length = characters.length + 1;
    bias = adaptBias(index - previousIndex, length, previousIndex === 0);
    codePoint += Math.floor(index / length);
    index %= length;
    characters.splice(index, 0, String.fromCodePoint(codePoint));
  }
  return characters.join("");
}

/** @param {number} delta @param {number} length @param {boolean} isFirst */
function adaptBias(delta, length, isFirst) {
  let scaled = Math.floor(delta / (isFirst ? 700 : 2));
  scaled += Math.floor(scaled / length);
  let bias = 0;
  for (; scaled > ((BASE - 1) * MAX_THRESHOLD) / 2; bias += BASE) scaled = Math.floor(scaled / (BASE - 1));
  return bias + Math.floor((BASE * scaled) / (scaled + 38));
}
