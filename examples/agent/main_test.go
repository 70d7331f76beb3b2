package main

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flowtest"
)

func Example() {
	main()
	// Output:
	// "who is there" has 3 words
	// "what can you do" has 4 words
	// "is that all" has 3 words
	// "say no more then" has 4 words
	// "thank you" has 2 words
	// 5 answers in 3 runs
}

func TestAgentAnswersEachQuestionOnceAndEndsAfterAQuietDay(t *testing.T) {
	questions := []string{"one", "two", "three"}
	flowtest.Config{CrashAtEachStep: true}.Run(t, func(env *flowtest.Env) {
		Agent.Handle(env.Worker(), Model(func(_ context.Context, question string) (string, error) { return question, nil }).agent)
		for hour, question := range questions {
			env.After(time.Duration(hour)*time.Hour, func(ctx context.Context) error {
				_, err := Mailbox.Change(ctx, env.Client, flowtest.WorkflowID, func(m *Mail) error {
					m.Questions = append(m.Questions, question)
					return nil
				})
				return err
			})
		}
		began := time.Now()
		answered, err := flowtest.Execute(env, Agent, 0)
		if took := time.Since(began).Round(time.Minute); answered != 3 || err != nil || took != 26*time.Hour {
			env.Errorf("got %d and %v after %v", answered, err, took)
		}
		if mail, err := Mailbox.Read(env.Context(), env.Client, flowtest.WorkflowID); err != nil || !slices.Equal(mail.State.Answers, questions) {
			env.Errorf("the mailbox is %+v, %v", mail.State, err)
		}
	})
}
