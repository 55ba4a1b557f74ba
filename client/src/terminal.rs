//! The command line as a front end of the driver.

use crate::compactor::Compactor;
use crate::connection::Connection;
use crate::context::Context;
use crate::session::grammar::Medium;
use crate::session::{Abilities, Answer, Effect, Front, Mover};
use crate::{consent, output};

pub(crate) struct Terminal<'a> {
    context: &'a Context,
    compactor: Option<Compactor>,
}

impl<'a> Terminal<'a> {
    pub(crate) fn new(context: &'a Context, compactor: Option<Compactor>) -> Self {
        Self { context, compactor }
    }

    pub(crate) fn mover<'b>(&'b mut self, daemon: &'b mut Connection) -> Mover<'b> {
        let compactor = self.compactor.as_ref();
        Mover {
            context: self.context,
            daemon,
            abilities: Abilities {
                asks: consent::can_ask(),
                confirms: true,
                compacts: compactor.is_some(),
                prompt_limit: compactor.and_then(|it| it.max_prompt_chars),
                ..Abilities::default()
            },
            front: self,
            medium: Medium::Shell,
        }
    }
}

impl Front for Terminal<'_> {
    fn perform(&mut self, effect: Effect) -> Answer {
        let chosen = match (effect, &self.compactor) {
            (
                Effect::Ask {
                    text,
                    choices,
                    default,
                },
                _,
            ) => consent::pick(&text.0, &choices, default).inspect(|_| output::note("\n")),
            (Effect::Confirm { title, body, .. }, _) => {
                output::note(&format!("{}\n\n", body.0));
                consent::require(&title).map(|()| 0)
            }
            (Effect::Compact { prompt }, Some(compactor)) => {
                return match compactor.run(&prompt) {
                    Ok(text) => Answer::Text { text },
                    Err(error) => Answer::Failed {
                        cause: error.to_string(),
                    },
                };
            }
            (Effect::Show { text, .. }, _) if !self.context.json => {
                output::note(&format!("{}\n\n", text.0));
                return Answer::Done;
            }
            _ => return Answer::Done,
        };
        chosen.map_or(Answer::Declined, |index| Answer::Chosen { index })
    }
}
