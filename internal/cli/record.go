package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/joinery-sh/joinery/internal/disrupt"
	"github.com/joinery-sh/joinery/internal/english"
	"github.com/joinery-sh/joinery/internal/manifest"
	"github.com/joinery-sh/joinery/internal/record"
	"github.com/joinery-sh/joinery/internal/report"
	"github.com/joinery-sh/joinery/internal/simulate/scenario"
)

const (
	flushEvery = 2 * time.Second
	// saveEvery is how much of a recording is lost if the process is killed. A large one is saved less often.
	saveEvery = time.Minute
)

func newRecordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record [FILE]",
		Short: "Watch the cluster, and save its load and its real cost for simulate",
		Long: `Watch the cluster under any autoscaler, and save a scenario for simulate: the
pods' requests and rules as they come and go, and what the nodes really cost.
Nothing is changed. No image, command, environment or secret is saved.

FILE defaults to joinery-TIME.yaml. It is saved each minute and on Ctrl-C.`,
		Example: "  joinery record --for 24h day.yaml && joinery simulate day.yaml",
		Args:    cobra.MaximumNArgs(1),
	}
	source := &source{kube: addKubeFlags(cmd), prices: addPriceFlags(cmd), disruption: disrupt.Defaults(), bound: new(string(manifest.AsWritten))}
	_ = cmd.Flags().MarkHidden("namespace") // the flag exists
	length := cmd.Flags().Duration("for", 24*time.Hour, "How long to record")
	replaceNames := cmd.Flags().Bool("replace-names", false, "Replace the names of namespaces, workloads, pools and nodes, and your own labels and taints")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *length <= 0 || *length > manifest.MaxScenario {
			return fmt.Errorf("--for is %s; it must be above zero and at most %s", *length, manifest.MaxScenario)
		}
		if cmd.Flags().Changed("namespace") {
			return errors.New("a recording is of the whole cluster; leave out -n")
		}
		config, err := restConfig(source.kube)
		if err != nil {
			return err
		}
		options, err := recordOptions(cmd, source, *replaceNames)
		if err != nil {
			return err
		}
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		changes, err := watchKinds(ctx, config, record.Kinds(), record.Trim, func(err error) {
			cmd.PrintErrln("warning: the cluster cannot be watched for now, and changes will be recorded late:", report.Plain(err.Error()))
		})
		if err != nil {
			return err
		}
		r := &recording{Recorder: record.New(options), path: append(args, time.Now().UTC().Format("joinery-20060102-150405.yaml"))[0]}
		if err := writeNewFile(r.path, nil); err != nil {
			return err
		}
		return r.run(cmd, changes, *length)
	}
	return cmd
}

// recordOptions takes the prices of the first pool's class, since a simulation has one catalogue.
func recordOptions(cmd *cobra.Command, source *source, replaceNames bool) (record.Options, error) {
	l, err := source.load(cmd)
	if err != nil {
		return record.Options{}, err
	}
	ref := l.groupClass
	if pools := l.snapshot.Pools; len(pools) > 0 {
		ref = pools[0].Spec.Template.Spec.NodeClassRef
	}
	class := l.snapshot.Classes[ref]
	if class.Catalog == nil {
		return record.Options{}, fmt.Errorf("there are no prices for %s/%s: %s", ref.Kind, ref.Name, cmp.Or(class.NotReady, "it does not exist"))
	}
	prices := *class.Catalog
	if prices.Quotas = nil; replaceNames && source.prices.file != "" {
		prices.Source = "the recording's own"
	}
	return record.Options{Prices: &prices, Class: ref, ReplaceNames: replaceNames}, nil
}

// recording is a recorder with its file.
type recording struct {
	*record.Recorder
	path  string
	saved record.Document
}

var errRecordingFull = errors.New("it has reached the size that simulate can read")

func (r *recording) run(cmd *cobra.Command, changes <-chan watched, length time.Duration) error {
	flush, end, save := time.NewTicker(flushEvery), (<-chan time.Time)(nil), (<-chan time.Time)(nil)
	defer flush.Stop()
	for {
		select {
		case c := <-changes:
			if c.object != nil {
				r.Observe(c.at, c.object, c.exists)
				continue
			}
			r.Flush(time.Now())
			end, save = time.After(length), time.After(0)
			cmd.PrintErrf("Recording into %s until %s. Ctrl-C ends it sooner.\n", r.path, time.Now().Add(length).Format(time.DateTime))
		case now := <-flush.C:
			if end != nil {
				r.Flush(now)
			}
		case began := <-save:
			if err := r.save(); err != nil {
				return r.finish(cmd, err)
			}
			save = time.After(max(saveEvery, 50*time.Since(began)))
		case <-end:
			return r.finish(cmd, r.save())
		case <-cmd.Context().Done():
			if end == nil {
				return errors.Join(errors.New("interrupted"), os.Remove(r.path))
			}
			return r.finish(cmd, r.save())
		}
	}
}

// save replaces the file in one step, so that it is whole at any moment.
func (r *recording) save() error {
	r.Flush(time.Now())
	d, err := r.Document()
	if err != nil {
		return err
	}
	if d.Applied > manifest.MaxChangeBytes || len(d.Text) > manifest.MaxFileSize {
		return errRecordingFull
	}
	if r.saved.Length == 0 { // so that nobody waits a day for a file that is of no use
		if err := replayable(r.path, d.Text); err != nil {
			return err
		}
	}
	file, err := os.CreateTemp(filepath.Dir(r.path), ".joinery-recording-")
	if err != nil {
		return err
	}
	_, err = file.Write(d.Text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), r.path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	r.saved, r.saved.Text = d, nil
	return nil
}

// replayable returns the first reason for which simulate would refuse a recording.
func replayable(path string, text []byte) error {
	for _, problem := range scenario.Prepare(manifest.Parse(path, text, manifest.Options{})).Problems {
		if !problem.Warning {
			problem.File, problem.Line = "", 0 // it is not kept
			return fmt.Errorf("simulate could not replay this cluster: %w", problem)
		}
	}
	return nil
}

func (r *recording) finish(cmd *cobra.Command, failure error) error {
	if failure != nil && r.saved.Length == 0 {
		return errors.Join(failure, os.Remove(r.path))
	}
	if failure != nil {
		return fmt.Errorf("the recording in %s ends after %s: %w", r.path, r.saved.Length, failure)
	}
	cmd.PrintErrf("Recorded %s: the nodes cost $%.2f, with %s. To replay it: joinery simulate %s\n",
		r.saved.Length, r.saved.Recorded.Cost, english.Count(r.saved.Recorded.Evictions, "eviction"), r.path)
	_, err := fmt.Fprintln(cmd.OutOrStdout(), r.path)
	return err
}
