"""What is made from the chapters: the site, the PDF, the plain notebooks and the course."""
