/** @import { PageContext } from "../app/shell.js" */
import { renderButton } from "../ui/buttons.js";
import { openConfirmationDialog, openFormDialog } from "../ui/dialogs.js";
import { h } from "../ui/dom.js";
import { renderEmptyState } from "../ui/feedback.js";
import { formatShortUrl } from "../ui/format.js";
import { buildMergePatch, readText, renderField, renderInput, renderUrlInput } from "../ui/forms.js";
import { renderHeading, renderItemList } from "../ui/layout.js";

/** @param {PageContext} context */
export async function renderDomainsPage(context) {
  const { api, session } = context;
  const domains = await api.listDomains();
  // The create form lists session.domains, which is stale after this page adds or removes a domain.
  session.domains = domains.filter(({ workspace }) => workspace === session.workspace).map(({ domain }) => domain);
  const items = domains.map((domain) => ({
    title: formatShortUrl(domain.domain),
    description: [
      h("span", {}, `Workspace ${domain.workspace}`),
      domain.home_url && h("span", {}, `Home: ${domain.home_url}`),
      domain.gone_url && h("span", {}, `Dead links: ${domain.gone_url}`),
    ],
    actions: [
      renderButton("Edit", () => openEditDialog(context, domain)),
      renderButton("Remove", () => openDeleteDialog(context, domain), { className: "danger" }),
    ],
  }));
  return [
    renderHeading(
      "Domains",
      `Every workspace can use ${formatShortUrl(session.base_url)}. A domain added here belongs to one.`,
      renderButton("Add domain", () => openCreateDialog(context), { icon: "plus", className: "primary" }),
    ),
    items.length
      ? renderItemList(items)
      : renderEmptyState("globe", "No domains of your own", "Point a host name at this server, then add it here."),
  ];
}

/** @param {Partial<Api.Domain>} domain */
function createFallbackUrlFields(domain) {
  const homeUrlInput = renderUrlInput("home_url", domain.home_url);
  const goneUrlInput = renderUrlInput("gone_url", domain.gone_url);
  return {
    element: [
      renderField("Home page", homeUrlInput, "Where the bare domain leads. Optional."),
      renderField("Page for dead links", goneUrlInput, "Where expired, disabled and deleted links lead. Optional."),
    ],
    readValues: () => ({ home_url: readText(homeUrlInput), gone_url: readText(goneUrlInput) }),
  };
}

/** @param {PageContext} context */
function openCreateDialog({ api, session, refreshPage }) {
  const domainInput = renderUrlInput("domain", "", { required: true, placeholder: "go.example.com" });
  const workspaceInput = renderInput("workspace", session.workspace, { required: true });
  const urlFields = createFallbackUrlFields({});
  openFormDialog({
    title: "Add a domain",
    fields: [
      h(
        "div",
        { class: "two-columns" },
        renderField("Domain", domainInput, "A host, and one path segment if you like."),
        renderField("Workspace", workspaceInput),
      ),
      urlFields.element,
    ],
    submitLabel: "Add",
    onSubmit: () => api.createDomain({ domain: domainInput.value.trim(), workspace: workspaceInput.value.trim(), ...urlFields.readValues() }),
    onSuccess: refreshPage,
  });
}

/** @param {PageContext} context @param {Api.Domain} domain */
function openEditDialog({ api, refreshPage }, domain) {
  const urlFields = createFallbackUrlFields(domain);
  const initialValues = urlFields.readValues();
  openFormDialog({
    title: `Edit ${formatShortUrl(domain.domain)}`,
    fields: urlFields.element,
    submitLabel: "Save",
    onSubmit: () => api.editDomain(domain.domain, buildMergePatch(initialValues, urlFields.readValues())),
    onSuccess: refreshPage,
  });
}

/** @param {PageContext} context @param {Api.Domain} domain */
function openDeleteDialog({ api, refreshPage }, { domain }) {
  openConfirmationDialog({
    title: `Remove ${domain}?`,
    warning: "Only a domain that has no links can be removed.",
    submitLabel: "Remove domain",
    onSubmit: () => api.deleteResource("domains", domain),
    onSuccess: refreshPage,
  });
}
