// The form that creates a link, and the result that it shows.
/** @import { PageContext } from "../app/shell.js" */
import { hasStatus } from "../app/api.js";
import { buildLinkHref } from "../app/routes.js";
import { renderCopyButton, renderSubmitButton } from "../ui/buttons.js";
import { h, setChildren } from "../ui/dom.js";
import { formatShortUrl } from "../ui/format.js";
import { readText, renderDetails, renderField, renderForm, renderInput, renderSelect, renderUrlInput } from "../ui/forms.js";
import { createLinkFields } from "./fields.js";
import { renderQrCodeButton } from "./qr.js";
import { renderLinkBadges, renderShortUrl, renderTarget } from "./summary.js";

/** @param {PageContext} context @param {() => unknown} onCreated */
export function renderCreateCard(context, onCreated) {
  const formContainer = h("div", {});
  const resultContainer = h("div", { "aria-live": "polite" });
  const resetForm = () =>
    setChildren(
      formContainer,
      renderCreateForm(context, (link) => {
        resetForm();
        setChildren(resultContainer, renderCreatedLink(context, link));
        resultContainer.querySelector("button")?.focus();
        onCreated();
      }),
    );
  resetForm();
  return h("section", { class: "card create-card", "aria-label": "Shorten a link" }, formContainer, resultContainer);
}

/** @param {PageContext} context @param {(link: Api.Link) => void} onCreated */
function renderCreateForm({ api, session }, onCreated) {
  const urlInput = renderUrlInput("url", "", { required: true, placeholder: "Paste a long URL", "aria-label": "Long URL" });
  const aliasInput = renderInput("alias", "", { placeholder: "spring-menu" });
  /** @type {[string, string][]} */
  const customDomainOptions = session.domains.map((domain) => [domain, formatShortUrl(domain)]);
  const domainSelect = renderSelect("domain", [["", formatShortUrl(session.base_url)], ...customDomainOptions]);
  const fields = createLinkFields({});

  // A retry with the same body reuses idempotencyKey, so a lost response cannot cause a duplicate link.
  let lastRequest = { bodyJson: "", idempotencyKey: "" };
  const handleSubmit = async () => {
    const body = { url: urlInput.value.trim(), alias: readText(aliasInput), domain: readText(domainSelect), ...fields.readValues() };
    const bodyJson = JSON.stringify(body);
    if (bodyJson !== lastRequest.bodyJson) lastRequest = { bodyJson, idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const link = await api.createLink(body, lastRequest.idempotencyKey).catch((error) => {
      // The server would replay this error for the same idempotencyKey, even after its cause is fixed.
      if (hasStatus(error, 409) || hasStatus(error, 422)) lastRequest.bodyJson = "";
      throw error;
    });
    onCreated(link);
  };
  return renderForm(handleSubmit, [
    h("div", { class: "input-group" }, urlInput, renderSubmitButton("Shorten")),
    renderDetails(
      "More options",
      false,
      h(
        "div",
        { class: "two-columns" },
        renderField("Domain", domainSelect),
        renderField("Alias", aliasInput, "Leave empty for a code that is hard to guess. On your own domain, it may have slashes."),
      ),
      fields.element,
    ),
  ]);
}

/** @param {PageContext} context @param {Api.Link} link */
function renderCreatedLink({ api, hasScope }, link) {
  return h(
    "div",
    { class: "created-link" },
    h(
      "div",
      { class: "item-summary" },
      h("div", { class: "flex-row" }, renderShortUrl(link), renderLinkBadges(link)),
      renderTarget(link.effective_url ?? link.url),
    ),
    h(
      "div",
      { class: "button-group" },
      renderCopyButton(link.short_url, { className: "primary" }),
      hasScope("read") && [renderQrCodeButton(api, link), h("a", { class: "button", href: buildLinkHref(link) }, "Details")],
    ),
  );
}
