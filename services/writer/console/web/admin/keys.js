/** @import { PageContext } from "../app/shell.js" */
import { KEY_CONSTRAINTS } from "../app/constraints.js";
import { renderButton, renderCopyButton } from "../ui/buttons.js";
import { openConfirmationDialog, openDialog, openFormDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { renderEmptyState } from "../ui/feedback.js";
import { formatCount } from "../ui/format.js";
import { createCheckboxGroup, readNumber, readText, renderField, renderInput } from "../ui/forms.js";
import { renderBadge, renderDate, renderHeading, renderItemList } from "../ui/layout.js";

/** @type {Record<Api.Scope, string>} */
const SCOPE_LABELS = {
  create: "create: make links",
  read: "read: list links and statistics",
  write: "write: edit and delete links",
  manage: "manage: webhooks and settings of the workspace",
  admin: "admin: everything, in every workspace",
};

/** @param {PageContext} context */
export async function renderKeysPage(context) {
  const items = (await context.api.listKeys()).map((key) => ({
    title: [h("span", {}, key.name ?? "Unnamed"), key.scopes.map((scope) => renderBadge(scope, scope === "admin" ? "warning" : undefined))],
    description: [
      h("code", {}, key.id),
      h("span", {}, `Workspace ${key.workspace}`),
      key.links_per_second !== undefined && h("span", {}, `${formatCount(key.links_per_second, "link")} a second`),
      key.created_at && renderDate(key.created_at),
    ],
    actions: renderButton("Revoke", () => openRevokeDialog(context, key), { className: "danger" }),
  }));
  return [
    renderHeading(
      "Keys",
      "A key lets a person or a program into one workspace.",
      renderButton("New key", () => openCreateDialog(context), { icon: "plus", className: "primary" }),
    ),
    items.length
      ? renderItemList(items)
      : renderEmptyState("key", "No keys yet", "Give each program a key of its own, so that one can be revoked without the others."),
  ];
}

/** @param {PageContext} context */
function openCreateDialog({ api, session, refreshPage }) {
  const nameInput = renderInput("name", "", { placeholder: "Order notifications" });
  const workspaceInput = renderInput("workspace", session.workspace, { required: true });
  const scopeCheckboxes = createCheckboxGroup("Scopes", KEY_CONSTRAINTS.scopes.items.enum, (scope) => SCOPE_LABELS[scope], ["create", "read"]);
  scopeCheckboxes.element.classList.add("column");
  restrictAdminScope(scopeCheckboxes.element, workspaceInput);
  const rateLimitInput = renderInput("links_per_second", "", { type: "number", min: KEY_CONSTRAINTS.links_per_second.minimum, step: "any" });
  let secret = "";
  openFormDialog({
    title: "New key",
    fields: [
      h("div", { class: "two-columns" }, renderField("Name", nameInput), renderField("Workspace", workspaceInput)),
      scopeCheckboxes.element,
      renderField("Links a second", rateLimitInput, "Leave empty for no limit."),
    ],
    submitLabel: "Create key",
    async onSubmit() {
      const createdKey = await api.createKey({
        name: readText(nameInput),
        workspace: readText(workspaceInput),
        scopes: scopeCheckboxes.readValues(),
        links_per_second: readNumber(rateLimitInput),
      });
      secret = createdKey.key ?? "";
    },
    async onSuccess() {
      await refreshPage();
      openDialog("Your new key", [
        h("p", { class: "muted" }, "Copy it now. It is not shown again."),
        h("code", { class: "secret" }, secret),
        h("div", { class: "button-group" }, renderCopyButton(secret, { className: "primary" })),
      ]);
    },
  });
}

/**
 * Shows the admin scope only while workspaceInput is `default`, the only workspace in which it is valid.
 * @param {HTMLElement} fieldset @param {HTMLInputElement} workspaceInput
 */
function restrictAdminScope(fieldset, workspaceInput) {
  const adminCheckbox = /** @type {HTMLInputElement} */ (fieldset.querySelector("[name=admin]"));
  const adminLabel = /** @type {HTMLElement} */ (adminCheckbox.parentElement);
  const updateVisibility = () => {
    adminLabel.hidden = readText(workspaceInput) !== "default";
    if (adminLabel.hidden) adminCheckbox.checked = false;
  };
  workspaceInput.addEventListener("input", updateVisibility);
  updateVisibility();
}

/** @param {PageContext} context @param {Api.Key} key */
function openRevokeDialog({ api, refreshPage }, key) {
  openConfirmationDialog({
    title: `Revoke ${key.name ?? key.id}?`,
    warning: "Whatever uses this key stops working at once. The links that it made stay.",
    submitLabel: "Revoke key",
    onSubmit: () => api.deleteResource("keys", key.id),
    onSuccess: refreshPage,
  });
}
