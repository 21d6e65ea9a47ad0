"""What an LMS imports: autograders and quizzes. Each writer returns bytes and touches no file of the user's."""
