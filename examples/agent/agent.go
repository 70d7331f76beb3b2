package main

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	// Agent takes and returns how many questions it has answered.
	Agent = flow.Workflow[int, int]{Name: "agent"}
	// Mailbox has the agent's id.
	Mailbox = flow.Store[Mail]{Name: "mailbox"}
)

// Mail is what an agent has yet to answer, and what it has.
type Mail struct {
	Questions []string `json:"questions"`
	Answers   []string `json:"answers"`
}

// Goodbye ends an agent, as does a day without questions.
const Goodbye = "goodbye"

// turnsPerRun is small so that the example shows it. ctx.ShouldContinueAsNew is the usual test.
const turnsPerRun = 2

// A Model answers a question.
type Model func(ctx context.Context, question string) (string, error)

func (m Model) agent(ctx *flow.Context, answered int) (int, error) {
	for range turnsPerRun {
		next := flow.GoTake(ctx, Mailbox, nextQuestion)
		if winner, err := flow.Race(ctx, next, flow.After(ctx, 24*time.Hour)); winner != 0 || err != nil {
			return answered, err
		}
		question, _ := next.Get(ctx) // Race has returned any error
		if question == Goodbye {
			return answered, nil
		}
		answer, err := flow.Step(ctx, "think", func(ctx context.Context) (string, error) { return m(ctx, question) }, flow.Retry{Attempts: 5})
		if err != nil {
			answer = "no answer: " + err.Error()
		}
		err = Mailbox.Update(ctx, func(mail *Mail) error {
			mail.Answers = append(mail.Answers, answer)
			return nil
		})
		if err != nil {
			return answered, err
		}
		answered++
	}
	return Agent.ContinueAsNew(ctx, answered)
}

func nextQuestion(mail *Mail) (question string, found bool) {
	if found = len(mail.Questions) > 0; found {
		question, mail.Questions = mail.Questions[0], mail.Questions[1:]
	}
	return question, found
}
