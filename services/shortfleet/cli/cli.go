// Package cli implements the commands that call the API of a running server.
package cli

import (
	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"
)

// Commands are the client commands, for main to embed. It must bind a context.Context.
type Commands struct {
	Shorten    shortenCommand            `cmd:"" help:"Create short links for URLs, or for each row of a CSV file."`
	Links      linksCommand              `cmd:"" help:"List, show, edit and delete links."`
	Stats      statsCommand              `cmd:"" help:"Show the clicks of a link, a tag or the workspace."`
	Report     campaignReportCommand     `cmd:"" help:"Print each link of a tag with its clicks, as CSV."`
	Events     eventsCommand             `cmd:"" help:"Print the clicks, changes and abuse reports of links as JSON Lines."`
	Tags       tagsCommand               `cmd:"" help:"Disable or retarget every link that has a tag."`
	Import     importCommand             `cmd:"" help:"Import links with their codes, from an export of shortfleet or another shortener."`
	Export     exportCommand             `cmd:"" help:"Print every link, with the domains, overrides and blocks."`
	Webhooks   webhooksCommand           `cmd:"" help:"Deliver events to your own server."`
	Keys       keysCommand               `cmd:"" help:"Manage API keys."`
	Workspaces workspacesCommand         `cmd:"" help:"Show or change the settings of a workspace."`
	Domains    domainsCommand            `cmd:"" help:"Manage custom domains."`
	Blocks     blocksCommand             `cmd:"" help:"Block a link, a target's host or a workspace."`
	Reports    reportsCommand            `cmd:"" help:"Review visitors' abuse reports."`
	Backup     backupCommand             `cmd:"" help:"Back up the store of a running serve process."`
	RotateKey  rotateKeyCommand          `cmd:"" help:"Mint new codes with a new permutation key. Existing links keep working."`
	Completion kongcompletion.Completion `cmd:"" help:"Set up tab completion for bash, zsh or fish."`
}

// HandleCompletion prints completions and exits if the shell started the program for tab completion.
// Call it before parsing.
func HandleCompletion(parser *kong.Kong) { kongcompletion.Register(parser) }
