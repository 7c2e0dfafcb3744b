// Finds a link from its short URL or its code.
/** @import { PageContext } from "../app/shell.js" */
import { hasStatus } from "../app/api.js";
import { buildLinkHref } from "../app/routes.js";
import { formatShortUrl } from "../ui/format.js";
import { renderForm, renderUrlInput } from "../ui/forms.js";

/** @param {PageContext} context */
export function renderLookupForm({ api, session, hasScope }) {
  const label = "Find a short URL";
  const lookupInput = renderUrlInput("lookup", "", { type: "search", required: true, placeholder: label, "aria-label": label });

  /** @param {string} text a short URL or a code */
  async function findLink(text) {
    // Only inspectLink finds a link in another workspace.
    if (hasScope("admin") && /^https?:/i.test(text)) return (await api.inspectLink(text)).link;
    return api.getLink(parseLinkName(text, session));
  }

  return renderForm(async () => {
    const link = await findLink(lookupInput.value.trim()).catch((error) => {
      throw hasStatus(error, 404) ? new Error("No link has that address.") : error;
    });
    location.hash = buildLinkHref(link);
  }, lookupInput);
}

/** Returns the host and path of url in lower case and Unicode, without scheme, port and trailing slash. @param {string} url */
function normalizeDomain(url) {
  return formatShortUrl(url.toLowerCase()).replace(/^([^/]*?):\d+(?=\/|$)/, "$1").replace(/\/$/, "");
}

/** @param {string} text a short URL or a code @param {Api.Session} session @returns {Api.LinkName} */
function parseLinkName(text, session) {
  const address = formatShortUrl(text.replace(/[?#].*/, "")).replace(/[/+]+$/, "");
  const [host = "", ...segments] = address.split("/");
  if (!segments.length) return { code: address || text };
  for (const candidateHost of [host, host.replace(/^www\./i, "")]) {
    // As on an edge, a domain with a path segment takes precedence over its host.
    for (const segmentCount of segments.length > 1 ? [1, 0] : [0]) {
      const candidate = normalizeDomain([candidateHost, ...segments.slice(0, segmentCount)].join("/"));
      const domain = session.domains.find((name) => normalizeDomain(name) === candidate);
      if (domain || candidate === normalizeDomain(session.base_url)) return { code: segments.slice(segmentCount).join("/"), domain };
    }
  }
  if (!/[.:]/.test(host) && !text.includes("://")) return { code: address };
  // Do not fall back to the default domain, where the same code is a different link.
  throw new Error(`${normalizeDomain(host)} is not a domain of the workspace “${session.workspace}”.`);
}
