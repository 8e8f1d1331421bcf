"""The public messages as their readers see them: types, schemas, current values and wording."""
