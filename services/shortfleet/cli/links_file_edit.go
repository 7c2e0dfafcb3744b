package cli

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"encoding/json/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// fileEditor compares each row with its link, and sends only the fields that differ. A second run therefore changes nothing.
type fileEditor struct {
	*fileJob
	command *linksEdit
	// flagPatch holds the fields that flags set for every row. They take precedence over its cells.
	flagPatch client.Patch
	// hasValues is set once a row or a flag has a field to set or clear.
	hasValues bool
}

func (c *linksEdit) editFromFile(ctx context.Context, env *commandEnv) error {
	if c.IfVersion != 0 {
		return errors.New("--if-version applies to one link: add a version column to the file")
	}
	flagPatch, err := c.buildPatch()
	if err != nil && !errors.Is(err, errNothingToChange) {
		return err
	}
	e := &fileEditor{fileJob: &fileJob{LinkSelection: &c.LinkSelection, env: env}, command: c, flagPatch: flagPatch, hasValues: len(flagPatch)+len(c.ClearEmpty) > 0}
	e.processRows = e.editRows
	skippedColumns, err := e.processFile(ctx, c.FileFlags, c.TimeZoneFlag)
	if len(skippedColumns) > 0 {
		env.printMessage("Skipped the columns that cannot be edited: %.500s.", strings.Join(skippedColumns, ", "))
	}
	if err == nil && !e.hasValues && e.counts.Unchanged > 0 {
		return errors.New("nothing to change: no row has a value in a column such as url, title or expires_at, and no flag sets a field")
	}
	if e.counts.Unchanged > 0 && len(c.ClearEmpty) == 0 {
		env.printMessage("An empty cell leaves its field unchanged. --clear-empty FIELD clears it.")
	}
	return e.reportCounts(err, "Updated", "Would update")
}

func (e *fileEditor) editRows(ctx context.Context, apiClient *client.Client, rows []linkRow) error {
	results, err := getRowLinks(ctx, apiClient, rows)
	if err != nil {
		return err
	}
	overrides, err := apiClient.Overrides(ctx)
	if err != nil {
		return err
	}
	var lines []int
	var edits []client.LinkEdit
	for i, result := range results {
		row, patch := &rows[i], client.Patch(nil)
		if result.Err == nil {
			patch, result.Err = e.buildRowPatch(row, result.Link, overrides)
		}
		switch {
		case result.Err != nil:
			e.failRow(row.Line, result.Err)
		case len(patch) == 0:
			e.counts.Unchanged++
		case e.DryRun:
			if err := e.printPlannedChange(row.Line, result.Link, describePatch(patch)); err != nil {
				return err
			}
		default:
			// The patch depends on the version that was read, which also makes a retry safe.
			lines, edits = append(lines, row.Line), append(edits, client.LinkEdit{Name: row.name, Version: result.Link.Version, Patch: patch})
		}
	}
	results, err = apiClient.EditLinks(ctx, edits)
	return e.countResults(lines, results, err)
}

// buildRowPatch returns the fields of stored that the row and the flags change.
func (e *fileEditor) buildRowPatch(row *linkRow, stored *api.Link, overrides []api.Tag) (client.Patch, error) {
	if row.ValuesErr != nil {
		return nil, row.ValuesErr
	}
	patch := client.Patch(row.Values)
	e.hasValues = e.hasValues || len(patch) > 0
	for _, name := range e.command.ClearEmpty {
		if _, hasValue := patch[name]; !hasValue {
			patch[name] = nil
		}
	}
	for name, value := range e.flagPatch {
		// --add-tag and --remove-tag are applied below, to the row's tags.
		if name != "tags" || e.command.replacesTags() {
			patch[name] = value
		}
	}
	if _, hasExpiresIn := patch["expires_in"]; hasExpiresIn {
		delete(patch, "expires_at")
	}
	edited, err := applyPatch(stored, patch)
	if err != nil {
		return nil, err
	}
	keptTags, err := parseTags("the tag", slices.Concat(edited.Tags, e.command.AddTag, e.command.RemoveTag))
	if err != nil {
		return nil, err
	}
	if err := checkKeptOverrides(overrides, stored.Tags, keptTags); err != nil {
		return nil, err
	}
	if len(e.command.AddTag)+len(e.command.RemoveTag) > 0 {
		if edited.Tags, err = e.command.mergeTags(edited.Tags, true); err != nil {
			return nil, err
		}
		patch["tags"] = edited.Tags
	}
	if err := removeUnchangedFields(patch, stored, edited); err != nil || len(patch) == 0 {
		return nil, err
	}
	// In a real run the server validates every field.
	if _, changesTarget := patch["url"]; changesTarget && e.DryRun {
		if _, err := link.ParseTarget(edited.URL, nil); err != nil {
			return nil, fmt.Errorf("url %w", err)
		}
	}
	return patch, row.checkVersion(stored)
}

// convertJSON decodes the JSON of each source into destination, as a merge patch.
func convertJSON(destination any, sources ...any) error {
	for _, source := range sources {
		encoded, err := json.Marshal(source)
		if err != nil {
			return err
		}
		if err := json.Unmarshal(encoded, destination); err != nil {
			return err
		}
	}
	return nil
}

func applyPatch(stored *api.Link, patch client.Patch) (*api.Edit, error) {
	edited := new(api.Edit)
	return edited, convertJSON(edited, stored.Fields, patch)
}

func removeUnchangedFields(patch client.Patch, stored *api.Link, edited *api.Edit) error {
	var valuesByName [2]map[string]jsontext.Value
	for i, edit := range []api.Edit{{Fields: stored.Fields}, *edited} {
		edit.StartsAt, edit.ExpiresAt = edit.StartsAt.UTC(), edit.ExpiresAt.UTC()
		if err := convertJSON(&valuesByName[i], edit); err != nil {
			return err
		}
	}
	maps.DeleteFunc(patch, func(name string, _ any) bool {
		return bytes.Equal(valuesByName[0][name], valuesByName[1][name]) && (name != "password" || !stored.HasPassword)
	})
	return nil
}

// describePatch returns text such as `set url to "https://example.com/", clear title`.
func describePatch(patch client.Patch) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(patch)) {
		// applyPatch has already encoded the value without an error.
		switch value, _ := json.Marshal(patch[name]); {
		case patch[name] == nil:
			parts = append(parts, "clear "+name)
		case name == "password":
			parts = append(parts, "set password")
		default:
			parts = append(parts, fmt.Sprintf("set %s to %.200s", name, value))
		}
	}
	return strings.Join(parts, ", ")
}
