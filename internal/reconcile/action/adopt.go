package action

import "context"

func (j *job) adopt(ctx context.Context) error {
	x := j.Decision
	err := j.client.Adopt(ctx, j.options(), x.Facts, j.Inputs.NamespaceMetadata())
	if last := x.Release.History.Last(); last.Owner == x.Facts.Owner && last.Source != "" {
		// Only the labels of the Release's own revision were brought up to date.
		return err
	}
	return j.announce(err, "Adopted", "Adopted %s %s: %s", x.Release.Summary.Chart, x.Release.Summary.Version, x.Message)
}
