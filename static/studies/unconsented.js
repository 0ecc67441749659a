// Consent replaces the study's link by the participant's address. If it never arrived, go back to the link.

if (history.state?.link) location.replace(history.state.link);
