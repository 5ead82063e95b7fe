"""What regression, trees and scorecards share: labels, stored parts, and scoring with them."""
