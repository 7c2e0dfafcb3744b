// Formats numbers, times and URLs for display, in the browser's locale and time zone.
import { formatDomain } from "./punycode.js";

/** @param {number} value */
export function formatNumber(value) {
  return value.toLocaleString();
}

/** Returns, for example, "1 click" or "2 clicks". @param {number} count @param {string} singularNoun */
export function formatCount(count, singularNoun) {
  return `${formatNumber(count)} ${singularNoun}${count === 1 ? "" : "s"}`;
}

/** @param {string} timestamp */
export function formatDateTime(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** Omits the year if it is the current one. @param {string} timestamp */
export function formatDate(timestamp) {
  const date = new Date(timestamp);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return date.toLocaleDateString(undefined, { day: "numeric", month: "short", year });
}

/** @param {string} url */
export function stripScheme(url) {
  return url.replace(/^https?:\/\//i, "");
}

/** Removes the scheme and decodes the host and the path, so that non-ASCII text is readable. @param {string} shortUrl */
export function formatShortUrl(shortUrl) {
  try {
    return formatDomain(stripScheme(decodeURI(shortUrl)));
  } catch {
    return formatDomain(stripScheme(shortUrl));
  }
}

/** @param {string} text */
export function capitalizeText(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
